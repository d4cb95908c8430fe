# Brings every dependency into .deps, pinned. A target is a stamp file, made last, so an
# interrupted set-up starts again; its name holds the version, so a new pin does too.

DEPS := $(CURDIR)/.deps
BASE := $(DEPS)/base

ORT_VERSION := 1.32.0
MICROMAMBA_VERSION := 2.9.0-0
MICROMAMBA_SHA256 := 8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd
CUDA_RUNTIME := nvidia-cuda-runtime==13.0.96
CUDA_WHEELS := $(CUDA_RUNTIME) nvidia-cublas==13.1.0.3 nvidia-curand==10.4.0.35 \
	nvidia-cuda-nvrtc==13.0.88 nvidia-cudnn-cu13==9.19.0.56

# Set FLAVOUR=cuda to build for GPU nodes on a machine that has no GPU; the choice then stays.
FLAVOUR ?= $(if $(wildcard $(DEPS)/ort/.cuda-*)$(shell nvidia-smi -L 2>/dev/null | grep '^GPU'),cuda,cpu)

FFMPEG := $(BASE)/.ffmpeg-8.0
ORT_HEADERS := $(DEPS)/include/onnxruntime_c_api.h
RUNTIME := $(FFMPEG) $(ORT_HEADERS) $(DEPS)/ort/.$(FLAVOUR)-$(ORT_VERSION)
ORT_GPU := $(DEPS)/ort-gpu/.$(ORT_VERSION)
NULL_DEVICE := $(DEPS)/null-device/.$(ORT_VERSION)
LINTERS := $(DEPS)/lint/.2.12.2
REFERENCE := $(DEPS)/reference/.5.27.1
PYTHON := $(DEPS)/reference/bin/python

export PKG_CONFIG := $(BASE)/bin/pkg-config
export PKG_CONFIG_PATH := $(BASE)/lib/pkgconfig
# go-nvml wraps calls that NVIDIA has deprecated; we use none of them.
export CGO_CFLAGS := -O2 -g -Wno-deprecated-declarations
export PATH := $(DEPS)/bin:$(PATH)
# A run path that LD_LIBRARY_PATH can override: that is how the null device takes a GPU's place.
export CGO_LDFLAGS := -O2 -Wl,--enable-new-dtags -Wl,-rpath,$(DEPS)/ort:$(BASE)/lib

CONDA := $(firstword $(shell command -v micromamba; command -v mamba; command -v conda || true) $(DEPS)/micromamba)
conda_create = rm -rf $(@D) && $(CONDA) create -q -y -p $(@D) --override-channels -c conda-forge
unpack_wheels = $(BASE)/bin/python -m pip install -q --root-user-action ignore --no-deps --no-compile --target

$(DEPS)/micromamba:
	mkdir -p $(@D)
	curl -fsSL -o $@.tar.bz2 https://conda.anaconda.org/conda-forge/linux-64/micromamba-$(MICROMAMBA_VERSION).tar.bz2
	echo '$(MICROMAMBA_SHA256)  $@.tar.bz2' | sha256sum --check --quiet
	tar -xjOf $@.tar.bz2 bin/micromamba > $@.part
	chmod +x $@.part && mv $@.part $@ && rm $@.tar.bz2

# Python is here to fetch wheels; the program itself never runs it.
$(FFMPEG): | $(CONDA)
	$(conda_create) 'ffmpeg=8.0.*=gpl*' libjpeg-turbo pkg-config 'python=3.12' pip
	mkdir -p $(DEPS)/bin && ln -sf $(BASE)/bin/ffmpeg $(BASE)/bin/ffprobe $(DEPS)/bin
	touch $@

# The wheels have no headers; onnxruntime_go carries those that it was written against.
$(ORT_HEADERS): go.mod
	go mod download github.com/yalue/onnxruntime_go && mkdir -p $(@D)
	install -m 644 "$$(go list -m -f '{{.Dir}}' github.com/yalue/onnxruntime_go)"/onnxruntime_*.h $(@D)

$(DEPS)/ort/.cpu-$(ORT_VERSION): | $(FFMPEG)
	rm -rf $(@D) && $(unpack_wheels) $(@D)/wheels onnxruntime==$(ORT_VERSION)
	mv $(@D)/wheels/onnxruntime/capi/libonnxruntime.so.$(ORT_VERSION) $(@D)/libonnxruntime.so
	rm -r $(@D)/wheels && touch $@

$(DEPS)/ort/.cuda-$(ORT_VERSION): $(ORT_GPU)
	rm -rf $(@D) && $(unpack_wheels) $(@D)/wheels $(CUDA_WHEELS)
	mv $(@D)/wheels/nvidia/*/lib/*.so* $(@D) && ln $(<D)/*.so $(@D)
	rm -r $(@D)/wheels && touch $@

$(ORT_GPU): | $(FFMPEG)
	rm -rf $(@D) && $(unpack_wheels) $(@D)/wheels onnxruntime-gpu==$(ORT_VERSION) $(CUDA_RUNTIME)
	cd $(@D)/wheels/onnxruntime/capi && mv libonnxruntime.so.$(ORT_VERSION) $(@D)/libonnxruntime.so && \
		mv libonnxruntime_providers_shared.so libonnxruntime_providers_cuda.so $(@D)
	mv $(@D)/wheels/nvidia/cu13/include $(@D)
	rm -r $(@D)/wheels && touch $@

# The empty cuDNN hides the real one of the cuda flavour, which cannot start without a GPU.
$(NULL_DEVICE): $(ORT_GPU) tools/nulldevice/build tools/nulldevice/null_device.c
	rm -rf $(@D) && tools/nulldevice/build $(<D)/libonnxruntime_providers_cuda.so $(<D)/include $(@D)
	ln $(<D)/*.so $(@D) && touch $(@D)/libcudnn.so.9 $@

$(LINTERS): | $(CONDA)
	$(conda_create) golangci-lint=2.12.2 ruff=0.16.9 mypy=2.3.0
	touch $@

# transformers and PyTorch, for recording reference outputs and timing rivals. Tests do not need them.
$(REFERENCE): tools/requirements.txt | $(FFMPEG)
	rm -rf $(@D) && $(BASE)/bin/python -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@
