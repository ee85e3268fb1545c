# The suite and options of `make bench`: make bench SUITE=pressure ARGS="--memory 128MB"
SUITE ?= h2o
ARGS ?=

# What `make dist` builds for: make dist PLATFORMS=linux/amd64
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

LINTER := $(CURDIR)/bin/golangci-lint

.PHONY: build console dist test lint bench generate

build:
	CGO_ENABLED=0 go build -trimpath -o spillway ./cmd/spillway

dist:
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags '-s -w' \
			-o dist/spillway-$$os-$$arch$$(GOOS=$$os go env GOEXE) ./cmd/spillway || exit; \
	done

# Rebuilds the console's committed assets from their source. It needs Node.js 20.
console:
	cd internal/frontend/console/ui && npm ci --ignore-scripts && npm run format && npm run types && npm run build

test:
	go test -vet=off -p 4 ./...

# bench/ links DuckDB, so this target and the next need a C compiler.
lint: $(LINTER)
	CGO_ENABLED=0 $(LINTER) run ./...
	cd bench && $(LINTER) run --config ../.golangci.yml ./...

bench:
	cd bench && go run . run $(SUITE) $(ARGS)

generate:
	go -C tools run ./protogen ../internal/rpc/wire/worker.proto

$(LINTER): tools/go.mod tools/go.sum
	go -C tools build -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	touch $@
