package child

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

const patience = time.Second

// The test binary also plays the child.
func TestMain(m *testing.M) {
	switch part := os.Args[len(os.Args)-1]; part {
	case "slow", "silent", "bad":
		_ = Produce(patience, func(pulse func(), send func(int) error) error {
			if err := send(0); err != nil || part == "bad" {
				return errors.New("not a video")
			}
			for start := time.Now(); part == "silent" || time.Since(start) < 2*patience; time.Sleep(patience / 100) {
				if part == "slow" {
					pulse()
				}
			}
			return send(1)
		})
	default:
		m.Run()
	}
}

func TestStreams(t *testing.T) {
	for name, c := range map[string]struct {
		command []string
		pause   time.Duration // of the reader, after each value
		values  int
		end     string
	}{
		"work that pulses outlasts patience": {[]string{os.Args[0], "slow"}, 0, 2, io.EOF.Error()},
		"a busy reader is no stall":          {[]string{os.Args[0], "bad"}, 2 * patience, 1, "not a video"},
		"work that does not pulse":           {[]string{os.Args[0], "silent"}, 0, 1, "the decoding process stalled: no progress in 1s"},
		"a crash":                            {[]string{"sh", "-c", "echo oh >&2; kill -KILL $$"}, 0, 0, "the decoding process crashed (signal: killed oh)"},
		"an end without a word":              {[]string{"true"}, 0, 0, "the decoding process crashed"},
		"a closed pipe and no end":           {[]string{"sh", "-c", "exec sleep 60 4>&-"}, 0, 0, "the decoding process stalled"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := Open[int](t.Context(), c.command, patience)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			for want := range c.values {
				if got, err := s.Next(); got != want || err != nil {
					t.Fatalf("got %d, %v; want %d", got, err, want)
				}
				time.Sleep(c.pause)
			}
			if _, err := s.Next(); err == nil || !strings.HasPrefix(err.Error(), c.end) {
				t.Errorf("got %v, want %s", err, c.end)
			}
		})
	}
}
