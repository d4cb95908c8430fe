package run

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"framewise/bench"
	"framewise/internal/durable"
	"framewise/score"
)

// Results is what became of every item.
type Results struct {
	Dir      string
	Manifest Manifest
	Protocol *bench.Protocol
	Outcomes []bench.Outcome
	Failures []Failure // the latest of each item that has failed and has no answer
	Usage    []Usage   // the last line of each start, in order

	Shard        bench.Shard    // the part of the run that Outcomes are
	ServedModels map[string]int // answers, by the name that the server gave its model

	Judge         *Judge    // nil if the run has none
	JudgeFailures []Failure // the latest of each reply that still lacks a judgement
}

// Read scores a run folder, with the named parser or its protocol's own. It takes no lock, and may be
// called while the run goes on.
func Read(dir, parser string) (*Results, error) { return read(dir, parser, nil) }

// read takes the folder's items, if they are already known.
func read(dir, parser string, items []bench.Item) (*Results, error) {
	manifest, shard, err := readShard(dir)
	if err != nil {
		return nil, err
	}
	protocol, err := bench.Reopen(manifest.Settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, manifestFile), err)
	}
	if err := protocol.ChooseParser(parser); err != nil {
		return nil, err
	}
	if items == nil {
		if items, err = readItems(dir, manifest); err != nil {
			return nil, err
		}
	}
	items = shard.Of(items)
	results := unanswered(protocol, items)
	results.Dir, results.Manifest, results.Shard = dir, manifest, shard
	err = readReplies(dir, items, func(index int, r storedReply) {
		if results.Outcomes[index].Reply = r.imported(); r.ServedModel != "" {
			results.ServedModels[r.ServedModel]++
		}
	})
	if err != nil {
		return nil, err
	}
	results.grade()
	if err := results.readFailures(dir); err != nil {
		return nil, err
	}
	if err := results.readJudgements(dir, manifest.Judge); err != nil {
		return nil, err
	}
	return results, durable.ReadLines(filepath.Join(dir, usageFile), func(usage Usage) error {
		if last := len(results.Usage) - 1; last >= 0 && results.Usage[last].Started.Equal(usage.Started) {
			results.Usage = results.Usage[:last]
		}
		results.Usage = append(results.Usage, usage)
		return nil
	})
}

func readItems(dir string, manifest Manifest) (items []bench.Item, err error) {
	summaries := map[string]string{}
	err = readIntact(filepath.Join(dir, summariesFile), manifest.Settings[summariesSetting], func(s summary) { summaries[s.Video] = s.Text })
	if err != nil {
		return nil, err
	}
	err = readIntact(filepath.Join(dir, itemsFile), manifest.Settings[questionsSetting], func(item bench.Item) {
		item.Summary = summaries[item.Video]
		items = append(items, item)
	})
	return items, err
}

// readIntact reads a file that was written once, if it has a digest.
func readIntact[T any](path, digest string, each func(T)) error {
	if digest == "" {
		return nil
	}
	if fileDigest(path) != digest {
		return fmt.Errorf("%s is missing or was changed: to get it back, delete it and resume the run", path)
	}
	return durable.ReadLines(path, func(value T) error {
		each(value)
		return nil
	})
}

// Grade scores replies that are in no folder.
func Grade(protocol *bench.Protocol, items []bench.Item, replies map[string]bench.Reply) *Results {
	results := unanswered(protocol, items)
	for index, item := range items {
		if reply := replies[item.ID]; reply.Err != nil {
			results.fail(index, failureOf(item, reply.Err))
		} else {
			results.Outcomes[index].Reply = reply
		}
	}
	results.grade()
	return results
}

func unanswered(protocol *bench.Protocol, items []bench.Item) *Results {
	outcomes := make([]bench.Outcome, len(items))
	for i := range items {
		outcomes[i].Item, outcomes[i].Score.Status = &items[i], score.Missing
	}
	return &Results{Protocol: protocol, Outcomes: outcomes, ServedModels: map[string]int{}}
}

// grade reads the replies, on all cores.
func (r *Results) grade() {
	var grading sync.WaitGroup
	for part := range slices.Chunk(r.Outcomes, len(r.Outcomes)/runtime.GOMAXPROCS(0)+1) {
		grading.Go(func() {
			for i := range part {
				if part[i].Reply.ID != "" {
					r.Protocol.Grade(&part[i])
				}
			}
		})
	}
	grading.Wait()
}

func (r *Results) count(status score.Status) (n int) {
	for i := range r.Outcomes {
		if r.Outcomes[i].Score.Status == status {
			n++
		}
	}
	return n
}

func (r *Results) fail(index int, failure Failure) {
	r.Outcomes[index].Score.Status = score.Failed
	r.Failures = append(r.Failures, failure)
}

func (r *Results) readFailures(dir string) error {
	latest := map[string]Failure{}
	err := durable.ReadLines(filepath.Join(dir, failuresFile), func(failure Failure) error {
		latest[failure.ID] = failure
		return nil
	})
	for index := range r.Outcomes {
		if failure, ok := latest[r.Outcomes[index].ID]; ok && r.Outcomes[index].Score.Status == score.Missing {
			r.fail(index, failure)
		}
	}
	return err
}
