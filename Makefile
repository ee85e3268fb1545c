# The suite and options of `make bench`: make bench SUITE=pressure ARGS="--memory 128MB"
SUITE ?= h2o
ARGS ?=

LINTER := $(CURDIR)/bin/golangci-lint

.PHONY: build test lint bench

build:
	CGO_ENABLED=0 go build -trimpath -o spillway ./cmd/spillway

test:
	go test ./...

# bench/ links DuckDB, so this target and the next need a C compiler.
lint: $(LINTER)
	$(LINTER) run ./...
	cd bench && $(LINTER) run --config ../.golangci.yml ./...

bench:
	cd bench && go run . run $(SUITE) $(ARGS)

$(LINTER): tools/go.mod tools/go.sum
	go -C tools build -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	touch $@
