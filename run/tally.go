package run

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"framewise/bench"
	"framewise/internal/durable"
	"framewise/media"
	"framewise/models"
	"framewise/score"
)

const (
	maxFailureNotices = 10
	usageInterval     = 30 * time.Second
	// A run says that answers are being cut off once this many are, if they are this share of all.
	cutOffCount = 3
	cutOffShare = 0.1
)

// tally stores each outcome, counts it and tells the watcher.
type tally struct {
	records  *durable.Log[record]
	failures *durable.Log[Failure]
	usage    *durable.Log[Usage]

	watcher            Watcher
	progress           Progress
	began              time.Time
	logged             time.Duration // Answering, at the last line of usage
	cutOff, complaints int
	warnedOfCutOff     bool
}

// newTally opens the folder's logs. It calls stop if one cannot be written.
func (s *Store) newTally(watcher Watcher, progress Progress, stop func(error)) (t *tally, err error) {
	t = &tally{watcher: watcher, progress: progress, began: time.Now()}
	if t.records, err = durable.OpenLog[record](s.path(recordsFile), stop); err != nil {
		return nil, err
	}
	if t.failures, err = durable.OpenLog[Failure](s.path(failuresFile), stop); err != nil {
		return nil, errors.Join(err, t.records.Close())
	}
	if t.usage, err = durable.OpenLog[Usage](s.path(usageFile), stop); err != nil {
		return nil, errors.Join(err, t.records.Close(), t.failures.Close())
	}
	durable.SyncFolder(s.dir)
	return t, nil
}

func (t *tally) close() error { return cmp.Or(t.records.Close(), t.failures.Close(), t.usage.Close()) }

func (t *tally) answered(item bench.Item, r record) {
	t.records.Add(r)
	t.progress.Answers++
	if item.Scorer().Score(r.response()).Status != score.CutOff {
		return
	}
	t.cutOff++
	if !t.warnedOfCutOff && t.cutOff >= cutOffCount && float64(t.cutOff) >= cutOffShare*float64(t.progress.Answers) {
		t.warnedOfCutOff = true
		t.watcher.Notice(fmt.Sprintf("Warning: %d of the first %d answers were cut off. Raise --max-tokens or, for a reasoning model, turn thinking off, and use a new --out.",
			t.cutOff, t.progress.Answers))
	}
}

func (t *tally) fail(item bench.Item, err error) {
	t.failures.Add(failureOf(item, err))
	t.progress.Failed++
}

func (t *tally) failVideo(v *video) {
	for _, item := range v.items {
		t.fail(item, v.err)
	}
}

func (t *tally) noticeFailure(cause string) {
	if t.complaints++; t.complaints <= maxFailureNotices {
		t.watcher.Notice("Failed: " + cause)
	}
}

func (t *tally) sampled(work media.Work) {
	t.progress.Sampling += work.Open + work.Seek + work.Decode + work.Convert + work.Resize
}

// report tells the watcher, and now and then the folder, so that a killed run keeps most of its figures.
func (t *tally) report(usage models.Usage) {
	t.progress.Model, t.progress.Answering, t.progress.PeakMemory = usage, time.Since(t.began), peakMemory()
	t.watcher.Progress(t.progress)
	if t.progress.Answering-t.logged >= usageInterval {
		t.logUsage()
	}
}

func (t *tally) finish(usage models.Usage) {
	if t.report(usage); t.logged != t.progress.Answering {
		t.logUsage()
	}
}

func (t *tally) logUsage() {
	t.usage.Add(t.progress.Usage)
	t.logged = t.progress.Answering
}

// peakMemory is this process's peak resident size, or 0 if unknown. getrusage would include the parent's.
func peakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}
