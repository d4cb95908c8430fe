# make install and make dist: see docs/install.md.

PREFIX ?= ~/.local
export PREFIX DESTDIR
DIST := framewise-linux-x86_64-$(FLAVOUR)
WHEEL_LICENCES := $(DEPS)/licences/.$(FLAVOUR)-$(ORT_VERSION)
install_to = $(BASE)/bin/python tools/package/install.py bin/framewise $(BASE)/lib $(DEPS)/ort bin/doc

.PHONY: install dist bin/doc

install: bin/doc
	$(install_to) "$$PREFIX" --destdir "$$DESTDIR"

dist: bin/doc
	$(install_to) bin/$(DIST)
	tar -C bin --owner 0 --group 0 -czf bin/$(DIST).tar.gz $(DIST) && rm -r bin/$(DIST)
	@echo "Made bin/$(DIST).tar.gz"

bin/doc: build $(WHEEL_LICENCES)
	rm -rf $@ && mkdir $@ && cp -r README.md CHANGELOG.md docs $@
	cp -r $(dir $(WHEEL_LICENCES)) $@/licences && rm $@/licences/.c*
	$(BASE)/bin/python tools/package/licences.py bin/framewise $(BASE) $@

$(WHEEL_LICENCES): | $(FFMPEG)
	rm -rf $(@D) && $(unpack_wheels) $(@D)/wheels onnxruntime==$(ORT_VERSION) $(if $(filter cuda,$(FLAVOUR)),$(CUDA_WHEELS))
	cd $(@D)/wheels && install -m 644 -Dt ../onnxruntime onnxruntime/LICENSE onnxruntime/ThirdPartyNotices.txt && \
		for wheel in nvidia_*; do [ ! -d $$wheel ] || mv $$wheel/licenses ../$${wheel%%-*} || exit; done
	rm -r $(@D)/wheels && touch $@
