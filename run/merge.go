package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"framewise/bench"
	"framewise/internal/durable"
	"framewise/score"
)

// Merge joins the finished shards of one run into a folder like that of a run that was never split.
// It may be repeated, and never drops an answer that the folder already has.
func Merge(out string, dirs []string) error {
	manifest, err := joinManifests(dirs)
	if err != nil {
		return err
	}
	items, err := readItems(dirs[0], manifest) // every shard has them all
	if err != nil {
		return err
	}
	var joined Results
	var unfinished []string
	records := map[string]json.RawMessage{}
	for _, dir := range dirs {
		results, err := read(dir, "", items)
		if err != nil {
			return err
		}
		if left := results.count(score.Missing); left > 0 {
			unfinished = append(unfinished, fmt.Sprintf("%s has %d of its %d questions to go", dir, left, len(results.Outcomes)))
		}
		joined.Failures, joined.Usage = append(joined.Failures, results.Failures...), append(joined.Usage, results.Usage...)
		err = eachRecord(dir, func(id string, line json.RawMessage) { records[id] = line })
		if err != nil {
			return err
		}
	}
	if len(unfinished) > 0 {
		return fmt.Errorf("not every shard has finished; resume these, and merge again:\n  %s", strings.Join(unfinished, "\n  "))
	}
	s, err := Open(out, manifest.Benchmark, items, manifest.Settings)
	if err != nil {
		return err
	}
	defer s.Close()
	s.manifest.Model = manifest.Model
	if err := s.requireModel(manifest.ModelSettings, manifest.ModelStamp); err != nil {
		return err
	}
	judge, judgements, err := s.joinJudgements(dirs)
	if err != nil {
		return err
	}
	if err := s.storeMerged(records, joined, dirs); err != nil || judge == nil {
		return err
	}
	s.manifest.Judge = judge
	if err := s.writeManifest(); err != nil {
		return err
	}
	return durable.ReplaceLines(s.path(judgementsFile), judgements)
}

// joinJudgements returns the folder's own and then the shards', which must all have one judge or none.
func (s *Store) joinJudgements(dirs []string) (judge *Judge, lines []json.RawMessage, err error) {
	if s.manifest.Judge != nil {
		dirs = append([]string{s.dir}, dirs...)
	}
	var judgeDir string
	seen := map[string]bool{}
	for _, dir := range dirs {
		manifest, err := readManifest(dir)
		if err != nil {
			return nil, nil, err
		} else if manifest.Judge == nil {
			continue
		}
		if judge != nil && len(judge.changesTo(manifest.Judge)) > 0 {
			return nil, nil, fmt.Errorf("%s and %s were judged under different settings:\n  %s", judgeDir, dir, strings.Join(judge.changesTo(manifest.Judge), "\n  "))
		}
		if judge == nil || judge.ModelSettings == nil {
			judge, judgeDir = manifest.Judge, dir
		}
		err = durable.ReadLines(filepath.Join(dir, judgementsFile), func(line json.RawMessage) error {
			if !seen[string(line)] {
				seen[string(line)], lines = true, append(lines, line)
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return judge, lines, nil
}

// joinManifests returns the manifest of the whole run, if the folders are all its shards, once each.
func joinManifests(dirs []string) (whole Manifest, err error) {
	var count int
	var modelDir string // the first shard that loaded the model: one with no videos never does
	found := map[int]string{}
	for i, dir := range dirs {
		manifest, shard, err := readShard(dir)
		if err != nil {
			return whole, err
		}
		index, of := max(1, shard.Index), max(1, shard.Count)
		manifest.Settings[shardSetting] = ""
		if i == 0 {
			whole, count = manifest, of
		}
		if modelDir == "" && manifest.ModelSettings != nil {
			modelDir, whole.ModelSettings, whole.ModelStamp = dir, manifest.ModelSettings, manifest.ModelStamp
		}
		if of != count {
			return whole, fmt.Errorf("%s is of a run in %d shards, and %s of a run in %d", dirs[0], count, dir, of)
		}
		err = refuseOtherRun(dirs[0], whole.Settings, dir, manifest.Settings)
		if err == nil && manifest.ModelSettings != nil {
			err = refuseOtherRun(modelDir, whole.ModelSettings, dir, manifest.ModelSettings)
		}
		if err != nil {
			return whole, err
		}
		if other, twice := found[index]; twice {
			return whole, fmt.Errorf("%s and %s are both shard %d/%d", other, dir, index, count)
		}
		found[index] = dir
	}
	var missing []string
	for index := 1; index <= count; index++ {
		if found[index] == "" {
			missing = append(missing, bench.Shard{Index: index, Count: count}.String())
		}
	}
	if len(missing) > 0 {
		return whole, fmt.Errorf("these shards are missing: %s", strings.Join(missing, ", "))
	}
	return whole, nil
}

func refuseOtherRun(firstDir string, first Settings, dir string, settings Settings) error {
	var lines []string
	for _, name := range durable.Differing(first, settings, first, settings) {
		lines = append(lines, fmt.Sprintf("%s is %.300q in the first, and %.300q in the second", name, first[name], settings[name]))
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s and %s were run with different settings:\n  %s", firstDir, dir, strings.Join(lines, "\n  "))
}

// eachRecord gives records as they were written, with any fields that this version does not know.
func eachRecord(dir string, each func(id string, line json.RawMessage)) error {
	return durable.ReadLines(filepath.Join(dir, recordsFile), func(line json.RawMessage) error {
		var r struct{ ID string }
		err := json.Unmarshal(line, &r)
		each(r.ID, line)
		return err
	})
}

func (s *Store) storeMerged(records map[string]json.RawMessage, joined Results, dirs []string) error {
	own := map[string]bool{}
	err := eachRecord(s.dir, func(id string, line json.RawMessage) {
		if !bytes.Equal(records[id], line) {
			own[id] = true
		}
	})
	if err == nil && len(own) > 0 {
		err = fmt.Errorf("%s has answers that the shards lack (%d), such as %q: choose another --out",
			s.dir, len(own), slices.Min(slices.Collect(maps.Keys(own))))
	}
	if err != nil {
		return err
	}
	var ordered []json.RawMessage
	for _, item := range s.items {
		if line, ok := records[item.ID]; ok {
			ordered = append(ordered, line)
		}
	}
	if err := s.begin(); err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := copyStored(dir, s.dir); err != nil {
			return err
		}
	}
	return errors.Join(
		durable.ReplaceLines(s.path(recordsFile), ordered), durable.ReplaceLines(s.path(failuresFile), joined.Failures), durable.ReplaceLines(s.path(usageFile), joined.Usage))
}
