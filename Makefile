# Each target installs the Debian or Ubuntu packages that it lacks, and says so first.

SHADERSTAT = cargo run --quiet --release --locked --
ON_RELEASE = SHADERSTAT=$(CURDIR)/target/release/shaderstat
export SHADERSTAT_TEST_DRIVERS ?= $(CURDIR)/target/drivers

.PHONY: demo test gate model heavy bench case-studies slurm-test build drivers
.PHONY: case-study-commits case-study-day case-study-bugs case-study-drivers case-study-front-ends

# Compares two configurations on the built-in shaders, and writes reports/demo.html.
demo: build
	@$(SHADERSTAT) demo
	@$(SHADERSTAT) demo -o reports/demo.html 2>reports/demo.log || { cat reports/demo.log; exit 2; }
	@echo "The same comparison as a page: reports/demo.html"

test:
	@scripts/install.sh test
	@$(MAKE) --no-print-directory drivers
	cargo test --locked

# Checks corpus/ on the installed driver against its committed baseline. One shader in
# corpus/mesa-commits makes Mesa 22.3 allocate without end, and a low limit cuts that short.
gate: build
	@scripts/install.sh shaders
	$(SHADERSTAT) compare corpus --base corpus --gate --memory-limit 512M --junit reports/gate.xml

# Runs the engine's model test on many more random sequences than `make test` does, and on new ones
# each time. CASES=N sets their number, and SEED=N repeats a run.
model: CASES ?= 100
model: SEED ?= $(strip $(shell od -An -N4 -tu4 /dev/urandom))
model:
	@seed=$(SEED); echo "Seed $$seed. To repeat this run: make model SEED=$$seed CASES=$(CASES)"; \
	SHADERSTAT_SEED=$$seed SHADERSTAT_MODEL_CASES=$(CASES) cargo test --locked --lib the_engine_never_lies

# Checks the captures that take minutes against their reference results.
heavy: drivers
	cargo test --release --locked --test cli heavy -- --ignored

# Measures speed and memory; see docs/reference/performance.md. ONLY="small report" picks lines by name.
bench: drivers
	@scripts/install.sh bench
	cargo bench --locked --bench peers -- $(ONLY)

# Checks shaderstat on real builds of Mesa; see docs/development/case-studies.md. ONLY="day drivers" picks parts by name.
case-studies: $(addprefix case-study-,$(or $(ONLY),commits day bugs drivers front-ends))

case-study-commits: build
	@test -n "$(PATCHES)" || { echo "usage: make case-studies PATCHES=FOLDER, or ONLY='day drivers'" >&2; exit 2; }
	@scripts/install.sh mesa
	$(ON_RELEASE) scripts/case-studies.sh "$(PATCHES)"

case-study-day: build
	@scripts/install.sh mesa
	$(ON_RELEASE) scripts/days-work.sh

case-study-bugs: build
	@scripts/install.sh mesa
	$(ON_RELEASE) scripts/planted-bugs.sh

case-study-drivers: build
	@scripts/install.sh mesa all
	$(ON_RELEASE) scripts/every-driver.sh

case-study-front-ends: build
	$(ON_RELEASE) scripts/front-ends.sh

# Tests --slurm on a Slurm of three nodes on loopback, which it starts and stops.
slurm-test:
	@scripts/install.sh run shaders slurm
	cargo test --locked --test cli --no-run
	scripts/slurm.sh start target/slurm
	trap 'scripts/slurm.sh stop target/slurm' EXIT INT; \
	SLURM_CONF="$(CURDIR)/target/slurm/slurm.conf" cargo test --locked --test cli slurm:: -- --ignored --test-threads=1

build:
	@scripts/install.sh run
	cargo build --release --locked

drivers:
	@scripts/install.sh run
	@scripts/test-drivers.sh "$(SHADERSTAT_TEST_DRIVERS)" || \
		{ test "$$CI" != true && echo "Going on without Mesa 25 and 26: their tests are ignored." >&2; }
