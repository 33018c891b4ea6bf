//! `--coverage`, on a driver of a few lines that passes every call on to the installed RADV.
//! `make case-studies` measures Mesa's own source, and its algebraic rules.

use serde_json::Value;

use crate::support::{Finished, Sandbox, finish, small_shader, system_radv};

const DRIVER: &str = r#"#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include "limit.h"
typedef void *Find(void *, const char *);
typedef int Create(void *, const size_t *, void *, void *);
const char *signs[] = {"RADV_PERFTEST", "RADV_FORCE_FAMILY", "Null hardware", "NAVI21", "navi21"};
static Find *find_in_device;
static Create *create;
static volatile int sink;
static void *real(const char *name) { return dlsym(dlopen(REAL, RTLD_NOW), name); }
static int create_module(void *device, const size_t *info, void *allocator, void *module) {
    size_t size = info[3];
    /* In a pipeline. */
    return create(device, info, allocator, module);
}
static void *find(void *device, const char *name) {
    if (strcmp(name, "vkCreateShaderModule")) return find_in_device(device, name);
    create = find_in_device(device, name);
    return create_module;
}
void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    void *found = ((Find *)real("vk_icdGetInstanceProcAddr"))(instance, name);
    if (!found || strcmp(name, "vkGetDeviceProcAddr")) return found;
    find_in_device = found;
    return find;
}
void *vk_icdGetPhysicalDeviceProcAddr(void *instance, const char *name) {
    return ((Find *)real("vk_icdGetPhysicalDeviceProcAddr"))(instance, name);
}
int vk_icdNegotiateLoaderICDInterfaceVersion(unsigned *version) {
    /* At the start. */
    return ((int (*)(unsigned *))real("vk_icdNegotiateLoaderICDInterfaceVersion"))(version);
}
"#;
/// They become the lines 14 to 22. One pipeline of the three is large.
const NEW_LINES: &str = "for (int round = 0; round < 3; round++) {
        if (size > 1000000)
            continue;
        sink++;
    }
    if (is_large(size))
        sink = 2;
    if (size == 0)
        abort();";

fn commit(sandbox: &Sandbox, driver: &str) {
    sandbox.write("repo/src/driver.c", driver);
    let line = "cd repo && git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a";
    finish(sandbox.program("sh").args(["-c", line])).exits(0);
}

fn repository(new_lines: &str) -> Sandbox {
    let sandbox = Sandbox::with_shaders(2);
    let steps = "values[index] += values[index + 2] * values[index + 3];".repeat(50);
    sandbox.write(
        "shaders/large.comp",
        small_shader(7).replace("values[index] =", &format!("{steps} values[index] =")),
    );
    std::fs::copy(system_radv(), sandbox.path("real.so")).unwrap();
    let build = format!(
        "mkdir -p out && cc -shared -fPIC -O2 -g1 -DREAL='\"{}\"' src/driver.c -o out/libvulkan_radeon.so",
        sandbox.path("real.so").display()
    );
    sandbox.write("repo/build.sh", build);
    sandbox.write(
        "shaderstat.toml",
        "[revisions]\nrepo = 'repo'\nbuild = 'sh build.sh'\nbuilt = 'out'",
    );
    sandbox.write("repo/src/limit.h", "");
    commit(&sandbox, DRIVER);
    sandbox.write(
        "repo/src/limit.h",
        "#define LIMIT 5000\nstatic inline int is_large(size_t size) {\n    return size > LIMIT;\n}\n",
    );
    sandbox.write("repo/src/other.c", "int unused(void) { return 1; }\n");
    sandbox.write("repo/notes.txt", "A change.\n");
    let driver = DRIVER.replace("/* In a pipeline. */", new_lines);
    commit(
        &sandbox,
        &driver.replace("/* At the start. */", "sink = 1;"),
    );
    sandbox
}

fn compare(sandbox: &Sandbox, options: &str) -> Finished {
    sandbox.run(&format!(
        "compare shaders --gpu navi21 --base rev:HEAD~ --head rev:HEAD {options}"
    ))
}

#[test]
fn each_changed_line_is_counted_by_pipeline_or_named_as_not_run() {
    let sandbox = repository(NEW_LINES);
    compare(&sandbox, "")
        .exits(0)
        .says("--coverage tells whether");
    let first = compare(&sandbox, "--coverage-report lines.xml")
        .exits(0)
        .prints("Coverage: the corpus ran 9 of 11 changed lines (81.81%)")
        .prints("src/driver.c, lines 14 to 22: 6 of 8 ran, in 1 to 3 pipelines; the smallest to reach line 20 is large/")
        .prints("src/driver.c, line 40: 1 of 1 ran, as the driver started")
        .prints("Never ran:\n  src/driver.c:16\n  src/driver.c:22\n")
        .prints("src/limit.h, line 1: no code of their own")
        .prints("src/other.c: this driver has no code from it")
        .prints("notes.txt: it is no source");
    let again = compare(&sandbox, "--coverage").exits(0).omits("building");
    assert_eq!(again.stdout, first.stdout);

    let xml = sandbox.read("lines.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let class = document
        .descendants()
        .find(|node| node.attribute("filename") == Some("src/driver.c"));
    let lines = class
        .unwrap()
        .descendants()
        .filter(|node| node.has_tag_name("line"));
    let hits: Vec<_> = lines.map(|line| line.attribute("hits").unwrap()).collect();
    assert_eq!(hits, ["3", "3", "0", "3", "3", "1", "3", "0", "1"]);
    compare(&sandbox, "--coverage -o page.html").exits(0);
    assert!(sandbox.read("page.html").contains("src/driver.c:16"));
}

#[test]
fn a_least_share_is_a_rule_for_compare_and_for_series() {
    let sandbox = repository(NEW_LINES);
    compare(&sandbox, "--min-coverage 81.81")
        .exits(0)
        .prints("Gate passed");
    compare(&sandbox, "--min-coverage 82%")
        .exits(1)
        .prints("min-coverage: the corpus ran 9 of 11 changed lines")
        .prints("--min-coverage 81.81%");
    sandbox
        .run("series HEAD~ shaders --gpu navi21 --min-coverage 90 --coverage-report lines.xml")
        .exits(1)
        .prints("src/driver.c:16")
        .prints("ran 9 of 11 changed lines");
    assert!(sandbox.read("lines.xml").contains(r#"lines-covered="9""#));

    sandbox.write("repo/src/other.c", "int unused(void) { return 2; }\n");
    sandbox
        .run("compare shaders --gpu navi21 --base rev:HEAD --head worktree --min-coverage 1")
        .exits(1)
        .prints("no changed line could be measured");
    sandbox
        .run("compare shaders --gpu navi21 --head-env A=1 --coverage")
        .exits(2)
        .says("rev:REV or worktree");
}

#[test]
fn the_lines_before_a_crash_count_once() {
    let crash = "if (is_large(size)) {\nsink = *(volatile int *)0x8000000000000000;\nsink = 3;\n}";
    let sandbox = repository(crash);
    let report = compare(&sandbox, "--coverage --format json").exits(0);
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    let lines = report["reports"][0]["line_coverage"]["hunks"][0]["lines"]
        .as_array()
        .unwrap();
    let counts: Vec<_> = lines.iter().map(|line| &line["pipelines"]).collect();
    assert_eq!(counts, [3, 1, 0]);
}
