// One chart over a span of the commits, with a dot for each step and a line that reads out the chosen one.

const PLOT = { left: 58, top: 10, width: 540, height: 120 };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

class Plot {
  /** `span` has the first and the last mark to draw. */
  constructor(store, span, label, [low, high]) {
    Object.assign(this, { store, span, low, high, dots: [] });
    this.svg = shape("svg", { viewBox: "0 0 606 152", role: "group", "aria-label": label });
    this.drawFrame();
  }

  across(mark) {
    const place = (index) => this.store.marks[index].position;
    const length = place(this.span.last) - place(this.span.first);
    return PLOT.left + (length ? (place(mark) - place(this.span.first)) / length : 0.5) * PLOT.width;
  }

  up(value) {
    return PLOT.top + PLOT.height * (this.high > this.low ? (this.high - value) / (this.high - this.low) : 0.5);
  }

  line(className, d, ...children) {
    this.svg.append(shape("path", { class: className, d }, ...children));
  }

  /** The axes, with the least and the largest value, some dates, and the starts of segments. */
  drawFrame() {
    const { left, top, width, height } = PLOT;
    const { marks } = this.store;
    const { first, last } = this.span;
    const text = (x, y, anchor, words) => this.svg.append(shape("text", { x, y, style: `text-anchor:${anchor}` }, words));
    const notation = this.high >= 1e6 ? "compact" : "standard";
    const short = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 6, useGrouping: false });
    this.line("grid", `M${left} ${top}h${width}M${left} ${top + height / 2}h${width}`);
    this.line("axis", `M${left} ${top + height}h${width}`);
    text(left - 8, top + 3, "end", short.format(this.high));
    text(left - 8, top + height + 3, "end", short.format(this.low));
    text(left, 148, "start", marks[first].date);
    text(left + width, 148, "end", marks[last].date);
    for (const third of [1 / 3, 2 / 3]) {
      const mark = marks.findIndex((_, index) => Math.abs(this.across(index) - left - third * width) < 40);
      if (mark >= 0) text(this.across(mark), 148, "middle", marks[mark].date);
    }
    for (let mark = first; mark <= last; mark++) {
      const { segment } = marks[mark];
      if (segment) this.line("break", `M${this.across(mark)} ${top - 6}v${height + 6}`, shape("title", {}, segment));
    }
  }

  /** `words` give the step's value. */
  addDot(mark, value, tone, words) {
    const { commit, subject, step } = this.store.marks[mark];
    const title = `${commit}${step.doubt ? " (or a commit before it)" : ""} ${subject}`;
    const place = { cx: this.across(mark).toFixed(1), cy: this.up(value).toFixed(1), r: this.span.last - this.span.first > 100 ? 2.5 : 4.5 };
    const circle = shape("circle", { ...place, class: tone, role: "button", "data-commit": commit }, shape("title", {}, `${title}\n${words}`));
    this.dots.push({ circle, commit, title, tone, words });
    this.svg.append(circle);
  }

  card(title, aside) {
    const bar = element("div", { className: "bar" }, element("h3", {}, title), aside);
    return element("div", { className: "box card" }, bar, this.svg, this.dots.length ? this.readout() : "");
  }

  /** Dots may cover each other, so keys, two buttons and the nearness of a pointer all choose among them. */
  readout() {
    this.opener = element("button", { className: "link" });
    const mover = (text, ariaLabel, distance) => {
      const button = element("button", { ariaLabel, tabIndex: -1 }, text);
      button.addEventListener("click", () => this.choose(this.chosen + distance));
      return button;
    };
    this.svg.addEventListener("keydown", (event) => this.press(event));
    for (const kind of ["pointermove", "pointerdown"]) this.svg.addEventListener(kind, (event) => this.point(event));
    // The click must open the step that is read out, even if a neighbour's dot lies on top.
    this.svg.addEventListener("click", (event) => {
      event.stopPropagation();
      if (event.target.matches("circle")) this.open();
    });
    this.choose(this.dots.length - 1);
    return element("div", { className: "readout" }, mover("‹", "Earlier step", -1), mover("›", "Later step", 1), this.opener);
  }

  open() {
    go({ step: this.dots[this.chosen].commit });
  }

  /** Only the chosen dot is a stop for Tab. */
  choose(index) {
    const dot = this.dots[index];
    if (!dot) return;
    this.dots[this.chosen]?.circle.setAttribute("tabindex", -1);
    this.chosen = index;
    dot.circle.setAttribute("tabindex", 0);
    this.opener.dataset.commit = dot.commit;
    this.opener.replaceChildren(element("b", { className: dot.tone }, dot.words), element("span", {}, dot.title));
  }

  press(event) {
    const { chosen, dots } = this;
    const places = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: dots.length - 1 };
    if (event.key === "Enter" || event.key === " ") {
      this.open();
    } else if (event.key in places && !event.altKey) {
      this.choose(places[event.key]);
      dots[this.chosen].circle.focus();
    } else {
      return;
    }
    event.preventDefault();
  }

  point({ clientX, clientY, target }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    const distanceTo = ({ circle }) => Math.hypot(circle.cx.baseVal.value - x, target.matches("circle") ? circle.cy.baseVal.value - y : 0);
    const distances = this.dots.map(distanceTo);
    this.choose(distances.indexOf(distances.reduce((a, b) => Math.min(a, b))));
  }
}
