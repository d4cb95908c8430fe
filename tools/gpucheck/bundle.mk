# make gpu-check packs bin/gpu-check/: check.py, with all that it needs on a host with no network.
# make gpu-rehearsal runs it here, at a small size, on the null device.

BUNDLE := bin/gpu-check
STAGE := $(DEPS)/gpu-check
QWEN := ../shared/checkpoints

.PHONY: gpu-check gpu-rehearsal

$(STAGE)-libraries.tar.xz: tools/gpucheck/pack.py | $(ORT_GPU) $(REFERENCE)
	$(PYTHON) $< $@ $(BASE) $(dir $(ORT_GPU))

gpu-check: $(RUNTIME) $(STAGE)-libraries.tar.xz
	rm -rf $(BUNDLE) $(STAGE) && mkdir -p $(BUNDLE) $(STAGE)/bin $(STAGE)/qwen3-vl-8b
	go build -tags noserved -ldflags '-s -w' -o $(STAGE)/bin/ ./cmd/framewise ./tools/gpucheck/compare
	install -m 644 $(QWEN)/Qwen3-VL-8B-Instruct/*.json $(STAGE)/qwen3-vl-8b
	xz -dc $(QWEN)/Qwen3-tokenizer/tokenizer.json.xz > $(STAGE)/qwen3-vl-8b/tokenizer.json
	tar -C $(STAGE) -I 'xz --x86 --lzma2=preset=6,dict=64MiB' -cf $(BUNDLE)/programs.tar.xz .
	cp $(STAGE)-libraries.tar.xz $(BUNDLE)/libraries.tar.xz
	cp $(addprefix tools/gpucheck/,check.py workloads.py weights.py rival.py) $(BUNDLE)
	@du -sh $(BUNDLE) && test $$(du -sm $(BUNDLE) | cut -f1) -le 60
	@echo "Copy $(BUNDLE) to the GPU host, and there run: python3 gpu-check/check.py"

gpu-rehearsal: gpu-check $(NULL_DEVICE) $(REFERENCE)
	$(PYTHON) $(BUNDLE)/check.py --rehearse $(dir $(NULL_DEVICE)) --out bin/gpu-rehearsal.json $(STEPS)
