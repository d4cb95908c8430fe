.DEFAULT_GOAL := build
include tools/setup.mk tools/package/package.mk tools/gpucheck/bundle.mk tools/speed/perf.mk

.PHONY: build test race fuzz vulncheck soak lint demo reference env clean

build: $(RUNTIME)
	go build -ldflags "-X main.version=$$(git describe --tags --always --dirty 2>/dev/null)" -o bin/framewise ./cmd/framewise

test: $(RUNTIME) $(NULL_DEVICE)
	go test -timeout 30m ./...

race: $(RUNTIME) $(NULL_DEVICE)
	go test -race -timeout 60m ./...

FUZZTIME ?= 15s
fuzz: $(RUNTIME)
	git grep '^func Fuzz' -- '*_test.go' | sed -E 's|/[^/]*:func (\w+).*| \1|' | while read -r package name; do \
		go test ./$$package -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit; done

vulncheck: $(RUNTIME)
	go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...

soak: build
	go run ./tools/soak

lint: $(RUNTIME) $(LINTERS)
	$(DEPS)/lint/bin/golangci-lint run
	$(DEPS)/lint/bin/ruff check tools
	$(DEPS)/lint/bin/ruff format --check tools
	$(DEPS)/lint/bin/mypy --config-file tools/pyproject.toml tools

demo: build
	tools/demo

reference: $(REFERENCE)

# For running go and ffmpeg by hand: eval "$(make -s env)"
env: $(RUNTIME)
	@$(foreach name,PKG_CONFIG PKG_CONFIG_PATH CGO_CFLAGS CGO_LDFLAGS PATH,echo "export $(name)='$($(name))'";)

clean:
	rm -rf bin $(DEPS)
