//! Headless Chromium, driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--window-size=1280,900",
];

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    calls: u64,
    events: Vec<Value>,
    page_url: String,
    _profile: TempDir,
}

impl Browser {
    /// Starts Chromium, or gives `None` if it is not on `PATH`.
    pub fn start() -> Option<Self> {
        let path = env::var_os("PATH").unwrap();
        let program = env::split_paths(&path)
            .flat_map(|folder| ["chromium", "chromium-browser"].map(|name| folder.join(name)))
            .find(|program| program.is_file());
        let program = program?;
        let profile = TempDir::new().unwrap();
        // Chromium reads commands from descriptor 3, and answers on 4.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#])
            .arg(program)
            .args(FLAGS)
            .args(
                rustix::process::geteuid()
                    .is_root()
                    .then_some("--no-sandbox"),
            )
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let parsed = output
                .split(0)
                .map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
            for message in parsed {
                if sender.send(message).is_err() {
                    break;
                }
            }
        });
        let mut browser = Self {
            child,
            messages,
            session: None,
            calls: 0,
            events: Vec::new(),
            page_url: String::new(),
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({"enabled": true}),
        );
        Some(browser)
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = self
            .session
            .clone()
            .filter(|_| !method.starts_with("Browser."))
        {
            call["sessionId"] = session;
        }
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self
                .messages
                .recv_timeout(PATIENCE)
                .expect("Chromium answers");
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{call}: {message}");
                return message["result"].take();
            }
            assert_ne!(message["method"], "Page.javascriptDialogOpening");
            self.events.push(message);
        }
    }

    pub fn open(&mut self, file: &Path) {
        self.page_url = format!("file://{}", file.display());
        self.call("Page.navigate", json!({"url": self.page_url}));
        self.wait_until(&format!(
            "document.URL == {:?} && document.readyState == 'complete'",
            self.page_url
        ));
    }

    pub fn leave(&mut self) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.wait_until("document.URL == 'about:blank'");
    }

    /// Opens the current address afresh, as someone who was sent the link would.
    pub fn follow_own_link(&mut self) {
        let address = self.evaluate("location.href");
        self.leave();
        self.call("Page.navigate", json!({"url": address}));
        self.wait_until(&format!(
            "document.URL == {address} && document.readyState == 'complete'"
        ));
    }

    pub fn back(&mut self) {
        self.evaluate("new Promise(done => { addEventListener('popstate', () => setTimeout(done)); history.back() })");
    }

    /// Gives the page a phone's screen, or the usual window again.
    pub fn be_phone(&mut self, is_phone: bool) {
        let phone = json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false});
        if is_phone {
            self.call("Emulation.setDeviceMetricsOverride", phone);
        } else {
            self.call("Emulation.clearDeviceMetricsOverride", json!({}));
        }
    }

    /// Clicks a copy button, and gives what the clipboard then holds.
    pub fn copy(&mut self, selector: &str) -> String {
        let grant = json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]});
        self.call("Browser.grantPermissions", grant);
        self.click(selector);
        self.wait_for_text(selector, "Copied");
        serde_json::from_value(self.evaluate("navigator.clipboard.readText()")).unwrap()
    }

    /// Waits until the first visible element that `selector` matches has `text` in it.
    pub fn wait_for_text(&mut self, selector: &str, text: &str) {
        self.wait_until(&format!(
            "{}[0]?.innerText.includes({text:?})",
            visible(selector)
        ));
    }

    /// Picks the option with this value, as a menu would.
    pub fn select(&mut self, selector: &str, value: &str) {
        self.evaluate(&format!(
            "{{ const it = {}[0]; it.value = {value:?}; it.dispatchEvent(new Event('input', {{bubbles: true}})) }}",
            visible(selector)
        ));
    }

    /// Presses the mouse at one point, and lets go at another.
    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        for (kind, [x, y]) in [
            ("mousePressed", from),
            ("mouseMoved", to),
            ("mouseReleased", to),
        ] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Scrolls to the first visible element that `selector` matches.
    pub fn middle_of(&mut self, selector: &str) -> [f64; 2] {
        let place = self.evaluate(&format!(
            "{{ const it = {}[0]; it.scrollIntoView({{block: 'center', inline: 'center'}}); it.getClientRects()[0].toJSON() }}",
            visible(selector)
        ));
        [("x", "width"), ("y", "height")].map(|(start, size)| {
            place[start].as_f64().unwrap() + place[size].as_f64().unwrap() / 2.0
        })
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters =
            json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut result = self.call("Runtime.evaluate", parameters);
        assert!(
            result["exceptionDetails"].is_null(),
            "{expression}: {result}"
        );
        result["result"]["value"].take()
    }

    pub fn wait_until(&mut self, condition: &str) {
        let start = Instant::now();
        while self.evaluate(&format!("Boolean({condition})")) != true {
            self.assert_clean();
            assert!(start.elapsed() < PATIENCE, "never true: {condition}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// The text of each visible element that `selector` matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.evaluate(&format!(
            "{}.map(element => element.innerText)",
            visible(selector)
        ));
        serde_json::from_value(texts).unwrap()
    }

    /// Clicks the first visible element that `selector` matches, with the mouse.
    pub fn click(&mut self, selector: &str) {
        let middle = self.middle_of(selector);
        self.drag(middle, middle);
    }

    pub fn tap(&mut self, selector: &str) {
        self.call(
            "Emulation.setTouchEmulationEnabled",
            json!({"enabled": true}),
        );
        // A chart takes its true size only once it is on the screen.
        self.middle_of(selector);
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))");
        let [x, y] = self.middle_of(selector);
        self.evaluate("window.wasTapped = false; addEventListener('click', () => wasTapped = true, {capture: true, once: true})");
        for (kind, points) in [
            ("touchStart", json!([{"x": x, "y": y}])),
            ("touchEnd", json!([])),
        ] {
            self.call(
                "Input.dispatchTouchEvent",
                json!({"type": kind, "touchPoints": points}),
            );
        }
        self.wait_until("wasTapped");
    }

    pub fn focus(&mut self, selector: &str) {
        self.evaluate(&format!("{}[0].focus()", visible(selector)));
    }

    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "Space" => (32, " "),
            "ArrowLeft" => (37, ""),
            "ArrowDown" => (40, ""),
            _ => panic!("unknown key {key}"),
        };
        let key = if key == "Space" { text } else { key };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Asserts that the page has logged nothing, thrown nothing, and requested nothing but itself.
    pub fn assert_clean(&mut self) {
        self.evaluate("0");
        for event in self.events.drain(..) {
            let url = event["params"]["request"]["url"]
                .as_str()
                .unwrap_or_default();
            let is_clean = match event["method"].as_str().unwrap() {
                "Log.entryAdded" | "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => false,
                "Network.requestWillBeSent" => {
                    url == self.page_url || url == "about:blank" || url.starts_with("data:")
                }
                _ => true,
            };
            assert!(is_clean, "{event}");
        }
    }
}

fn visible(selector: &str) -> String {
    format!(
        "[...document.querySelectorAll({selector:?})].filter(element => element.checkVisibility())"
    )
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends, with all its processes, when its pipe closes.
        drop(self.child.stdin.take());
        if self.messages.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
    }
}
