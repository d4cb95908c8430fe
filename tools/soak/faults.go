package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"framewise/internal/testenv"
)

// withFaults makes both processes leak from C, and then spoils what the run left.
func (s *soak) withFaults() ([]finding, error) {
	leak := filepath.Join(s.dir, "leak.so")
	if output, err := exec.Command("cc", "-shared", "-fPIC", "-pthread", "-o", leak, testenv.Root("tools", "soak", "testdata", "leak.c")).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	l, err := s.live("leaking", nil, []string{"LD_PRELOAD=" + leak})
	if err != nil {
		return nil, err
	}
	spoilt, records := *l, slices.Collect(bytes.Lines(l.records))
	spoilt.records = slices.Concat(slices.Concat(records[1:]...), records[1], []byte("{torn\n"))
	spoilt.failures = slices.Concat(l.failures, records[0])
	spoilt.result = bytes.ReplaceAll(l.result, []byte(entries(l.failures)[0].Video), nil)
	spoilt.status = 0

	lingering := exec.Command("sleep", "10")
	lingering.Args[0] = "decode-worker"
	if err := lingering.Start(); err != nil {
		return nil, err
	}
	time.Sleep(200 * time.Millisecond) // the kernel shows its name only once it has started
	spoilt.awaitEnd(lingering.Process.Pid)
	return slices.Concat(l.flatness(), s.accounts("spoilt", []*life{l, &spoilt})), lingering.Process.Kill()
}
