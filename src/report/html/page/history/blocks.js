// The block of a comparison, in the words of `shaderstat report --format commit`.

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** `app` is the name of the only app that was compared, if any. */
function blockOf(store, data, app) {
  const heading = app ? store.heading.replace(/\):$/, () => `, only ${app}):`) : store.heading;
  return `${heading}\n${store.paragraphs ? programsBlock(store, data) : pipelinesBlock(data)}`;
}

/** report-fossil.py's lines. */
function pipelinesBlock({ onlyCounters, matched, statistics }) {
  const kept = (values) => values.filter((_, row) => !onlyCounters[row]);
  const affected = kept(onlyCounters).length;
  let text = `Totals from ${affected} (${twoDecimals((affected / (matched || 1)) * 100)}% of ${matched}) affected shaders:\n`;
  for (const { name, moreIsBetter, before, delta } of statistics.filter(({ isCounter }) => !isCounter)) {
    const start = exact(sum(kept(before)));
    const rises = exact(sum(delta.filter((change) => change > 0)));
    const falls = exact(sum(delta.filter((change) => change < 0)));
    if (!exact(rises + falls)) continue;
    // The script calls a fall to zero infinite.
    const percent = (change) => (exact(start + change) ? percentText(start, exact(start + change)) : "-inf%");
    text += `${name}: ${start} -> ${exact(start + rises + falls)} (${percent(rises + falls)})`;
    if (rises && falls) {
      const [helped, hurt] = moreIsBetter ? [rises, falls] : [falls, rises];
      text += `; split: ${percent(helped)}, ${percent(hurt)}`;
    }
    text += "\n";
  }
  return text;
}

/** The paragraphs of shader-db's report.py. */
function programsBlock(store, data) {
  const statisticIn = (column) => data.statistics.find((statistic) => statistic.column === column);
  const loops = statisticIn(store.paragraphs.find(([, name]) => name === "loops")?.[0]);
  const parts = [];
  for (const [column, name] of store.paragraphs) {
    const statistic = statisticIn(column);
    // The script counts a shader whose number of loops has changed only under that number.
    const isCounted = (row) => statistic.before[row] !== null && (statistic === loops || !loops?.delta[row]);
    const rows = [...data.keys.keys()].filter(isCounted);
    const changes = rows.map((row) => ({ before: statistic.before[row], delta: statistic.delta[row] }));
    if (changes.some(({ delta }) => delta)) parts.push(paragraph(name, statistic, changes));
  }
  if (data.lost + data.gained) parts.push(`LOST:   ${data.lost}\nGAINED: ${data.gained}\n`);
  return parts.join("\n") || "No changes.\n";
}

const scriptPercent = (percent) => (percent && Math.abs(percent) < 0.01 ? "<.01%" : `${twoDecimals(percent)}%`);
const absoluteChange = ({ delta }) => delta;
const relativeChange = ({ before, delta }) => (before ? (delta / Math.abs(before)) * 100 : 0);

function fromTo(changes, unchanged) {
  const base = exact(unchanged + sum(changes.map(({ before }) => before)));
  const head = exact(base + sum(changes.map(absoluteChange)));
  const number = (value) => (value - Math.floor(value) < 0.01 ? Math.floor(value) : twoDecimals(value));
  return `${number(base)} -> ${number(head)}${base && head ? ` (${scriptPercent((head / base - 1) * 100)})` : ""}`;
}

function paragraph(name, { moreIsBetter, unchanged }, all) {
  const changes = all.filter(absoluteChange);
  const helped = changes.filter(({ delta }) => toneFor(delta, moreIsBetter) === "better");
  const hurt = changes.filter(({ delta }) => toneFor(delta, moreIsBetter) === "worse");
  const lines = [
    `total ${name} in shared programs: ${fromTo(all, unchanged)}`,
    `${name} in affected programs: ${fromTo(changes, 0)}`,
    `helped: ${helped.length}`,
    `HURT: ${hurt.length}`,
  ];
  if (name !== "spills" && name !== "fills") {
    if (helped.length > (hurt.length ? 0 : 2)) lines.push(...sizeLines("helped", helped));
    if (hurt.length > (helped.length ? 0 : 2)) lines.push(...sizeLines("HURT", hurt));
    if (changes.length >= 4) lines.push(...intervalLines(name, moreIsBetter, changes));
  }
  return `${lines.join("\n")}\n`;
}

function spreadOf(samples) {
  const sizes = Float64Array.from(samples, Math.abs).sort();
  const { length } = sizes;
  return { min: sizes[0], max: sizes.at(-1), mean: sum(sizes) / length, median: (sizes[(length - 1) >> 1] + sizes[length >> 1]) / 2 };
}

function sizeLines(label, changes) {
  const line = (kind, [min, max, mean, median]) => {
    const title = `${label} stats (${kind})`.padEnd("helped stats (abs)".length);
    return `${title} min: ${min} max: ${max} x\u0304: ${mean} x\u0303: ${median}`;
  };
  const { min, max, mean, median } = spreadOf(changes.map(absoluteChange));
  const isWhole = Number.isInteger(min) && Number.isInteger(max);
  return [
    line("abs", [min, max, twoDecimals(mean), isWhole ? Math.trunc(median) : exact(median)]),
    line("rel", Object.values(spreadOf(changes.map(relativeChange))).map(scriptPercent)),
  ];
}

function intervalLines(name, moreIsBetter, changes) {
  const value = confidenceInterval(changes.map(absoluteChange));
  const percent = confidenceInterval(changes.map(relativeChange));
  const straddlesZero = ([low, high]) => low < 0 && high > 0;
  const falls = ([low]) => low < 0;
  let doubt;
  if (straddlesZero(value)) doubt = "value mean confidence interval includes 0";
  else if (straddlesZero(percent)) doubt = "%-change mean confidence interval includes 0";
  else if (falls(value) !== falls(percent)) doubt = "value mean confidence interval and %-change mean confidence interval disagree";
  const capitalized = name[0].toUpperCase() + name.slice(1).toLowerCase();
  return [
    `95% mean confidence interval for ${name} value: ${value.map(twoDecimals).join(" ")}`,
    `95% mean confidence interval for ${name} %-change: ${percent.map(scriptPercent).join(" ")}`,
    doubt ? `Inconclusive result (${doubt}).` : `${capitalized} are ${falls(value) === moreIsBetter ? "HURT" : "helped"}.`,
  ];
}

function confidenceInterval(samples) {
  const degrees = samples.length - 1;
  const mean = sum(samples) / samples.length;
  const squares = sum(samples.map((sample) => (sample - mean) ** 2));
  const margin = criticalT(degrees) * Math.sqrt(squares / degrees / samples.length);
  return [mean - margin, mean + margin];
}

/** Student's t for 95%, found as in diff/interval.rs. */
function criticalT(degrees) {
  let low = 0;
  let high = Math.PI / 2;
  for (let round = 0; round < 53; round++) {
    const angle = (low + high) / 2;
    const cosine = Math.cos(angle);
    let term = degrees % 2 ? cosine : 1;
    let series = 0;
    for (let power = degrees % 2; power < degrees - 1; power += 2) {
      series += term;
      term *= (cosine * cosine * (power + 1)) / (power + 2);
    }
    const probability = degrees % 2 ? (angle + Math.sin(angle) * series) / (Math.PI / 2) : Math.sin(angle) * series;
    if (probability < 0.95) low = angle;
    else high = angle;
  }
  return Math.sqrt(degrees) * Math.tan(low);
}
