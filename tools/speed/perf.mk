# make perf times every command beside its rivals: see tools/speed/perf.py.
# ONLY=ask,sample picks cases, SEED=1 makes other inputs, REPEATS=3 repeats the slow ones too, and QUICK=1 only tries them.

.PHONY: perf

perf: build $(REFERENCE)
	LD_LIBRARY_PATH=$(BASE)/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} $(PYTHON) tools/speed/perf.py \
		$(ONLY:%=--only=%) $(SEED:%=--seed=%) $(REPEATS:%=--repeats=%) $(if $(QUICK),--quick)
