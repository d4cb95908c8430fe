package run

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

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

// logs are the files of a run folder that grow.
type logs struct {
	records  *durable.Log[record]
	failures *durable.Log[Failure]
	usage    *durable.Log[Usage]
}

// openLogs calls stop if one cannot be written.
func (s *Store) openLogs(stop func(error)) (l logs, err error) {
	if l.records, err = durable.OpenLog[record](s.path(recordsFile), stop); err != nil {
		return l, err
	}
	if l.failures, err = durable.OpenLog[Failure](s.path(failuresFile), stop); err != nil {
		return l, errors.Join(err, l.records.Close())
	}
	if l.usage, err = durable.OpenLog[Usage](s.path(usageFile), stop); err != nil {
		return l, errors.Join(err, l.records.Close(), l.failures.Close())
	}
	durable.SyncFolder(s.dir)
	return l, nil
}

// tally stores each outcome, counts it and tells the watcher.
type tally struct {
	logs map[*Variant]logs

	watcher            Watcher
	progress           Progress
	began              time.Time
	logged             time.Duration // Answering, at the last line of usage
	cutOff, complaints int
	warnedOfCutOff     bool
}

func newTally(job Job, progress Progress, stop func(error)) (*tally, error) {
	t := &tally{logs: map[*Variant]logs{}, watcher: job.Watcher, progress: progress, began: time.Now()}
	for _, v := range job.Variants {
		opened, err := v.Store.openLogs(stop)
		if err != nil {
			return nil, errors.Join(err, t.close())
		}
		t.logs[v] = opened
	}
	return t, nil
}

func (t *tally) close() (err error) {
	for _, l := range t.logs {
		err = cmp.Or(err, l.records.Close(), l.failures.Close(), l.usage.Close())
	}
	return err
}

func (t *tally) answered(a ask) {
	t.logs[a.Variant].records.Add(a.record)
	t.progress.Answers++
	if a.item.Scorer().Score(a.record.response()).Status != score.CutOff {
		return
	}
	t.cutOff++
	if !t.warnedOfCutOff && t.cutOff >= cutOffCount && float64(t.cutOff) >= cutOffShare*float64(t.progress.Answers) {
		t.warnedOfCutOff = true
		t.watcher.Notice(fmt.Sprintf("Warning: %d of the first %d answers were cut off. Raise --max-tokens or, for a reasoning model, turn thinking off, and use a new --out.",
			t.cutOff, t.progress.Answers))
	}
}

func (t *tally) fail(f fault) {
	for _, item := range f.items {
		t.logs[f.Variant].failures.Add(failureOf(item, f.err))
		t.progress.Failed++
	}
}

func (t *tally) noticeFailure(cause string) {
	if t.complaints++; t.complaints <= maxFailureNotices {
		t.watcher.Notice("Failed: " + cause)
	}
}

func (t *tally) sampled(work media.Work) {
	t.progress.Sampling += work.Open + work.Seek + work.Decode + work.Convert + work.Resize
	t.progress.FramesDecoded += work.Decoded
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
	for _, l := range t.logs {
		l.usage.Add(t.progress.Usage)
	}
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
