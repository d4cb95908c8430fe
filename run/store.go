package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"framewise/bench"
	"framewise/internal/durable"
)

// Store is a run folder, locked for writing.
type Store struct {
	dir      string
	lock     io.Closer
	items    []bench.Item // of all shards
	shard    bench.Shard
	stored   *Manifest  // nil in a folder with no answers
	unused   Settings   // of an earlier start that stored no answer, and so binds no later one
	manifest Manifest   // what begin will write
	saving   sync.Mutex // of texts
}

// Open locks a new or existing run folder for the items of the named benchmark, and refuses one with
// answers to other items or settings. Nothing but the lock is written until there is something to store.
// With the setting "shard", the folder keeps all the items and answers only that part of them.
func Open(dir, benchmark string, items []bench.Item, settings Settings) (*Store, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	s, err := lock(dir)
	if err != nil {
		return nil, err
	}
	if err := s.load(benchmark, items, settings); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Reopen locks an existing run folder, to judge it.
func Reopen(dir string) (*Store, error) {
	if _, err := readManifest(dir); err != nil {
		return nil, err
	}
	s, err := lock(dir)
	if err != nil {
		return nil, err
	}
	if s.manifest, err = readManifest(dir); err == nil {
		s.items, err = readItems(dir, s.manifest)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Items are the run's, those of other shards included.
func (s *Store) Items() []bench.Item { return s.items }

// Settings are the run's.
func (s *Store) Settings() Settings { return s.manifest.Settings }

func lock(dir string) (*Store, error) {
	held, err := durable.Lock(filepath.Join(dir, lockFile), dir)
	return &Store{dir: dir, lock: held}, err
}

func (s *Store) load(benchmark string, items []bench.Item, settings Settings) (err error) {
	s.items, s.manifest = items, Manifest{Format: formatVersion, Benchmark: benchmark, Settings: Settings{}}
	if s.shard, err = bench.ParseShard(settings[shardSetting]); err != nil || s.dir == "" {
		return err
	}
	if err := s.loadManifest(); err != nil {
		return err
	}
	all := Settings{questionsSetting: digest(items)}
	if summaries := summariesOf(items); summaries != nil {
		all[summariesSetting] = digest(summaries)
	}
	maps.Copy(all, settings)
	return s.Require(all)
}

func (s *Store) loadManifest() error {
	stored, err := readManifest(s.dir)
	if err == nil && !s.hasRecords() {
		s.unused = stored.Settings
	} else if err == nil {
		s.stored, s.manifest.ModelSettings, s.manifest.ModelStamp = &stored, stored.ModelSettings, stored.ModelStamp
		s.manifest.Judge = stored.Judge
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range []string{itemsFile, summariesFile, recordsFile, judgementsFile, failuresFile, usageFile} {
		if _, err := os.Lstat(s.path(name)); err == nil {
			return fmt.Errorf("%s has a %s but no %s, so it is not a run folder: choose another --out", s.dir, name, manifestFile)
		}
	}
	return nil
}

func (s *Store) hasRecords() bool {
	info, err := os.Stat(s.path(recordsFile))
	return err == nil && info.Size() > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)
}

func readManifest(dir string) (manifest Manifest, err error) {
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if err != nil && IsAblation(dir) {
		return manifest, fmt.Errorf("%s holds an ablation, not one run: give one of the folders in it, or use ablate, compare or report", dir)
	} else if err != nil {
		return manifest, fmt.Errorf("%s is not a run folder: %w", dir, err)
	}
	var version struct{ Format int }
	if json.Unmarshal(data, &version) == nil && version.Format > formatVersion {
		return manifest, fmt.Errorf("%s has format %d, and this Framewise reads format %d: update it", path, version.Format, formatVersion)
	}
	if err := json.Unmarshal(data, &manifest); err != nil || manifest.Format != formatVersion || manifest.Settings == nil {
		return manifest, fmt.Errorf("%s is not the manifest of a run: %w", path, cmp.Or(err, errors.New("it has no format or no settings")))
	}
	return manifest, nil
}

// readShard returns a folder's manifest, and the part of the run that it holds.
func readShard(dir string) (manifest Manifest, shard bench.Shard, err error) {
	if manifest, err = readManifest(dir); err != nil {
		return manifest, shard, err
	}
	if shard, err = bench.ParseShard(manifest.Settings[shardSetting]); err != nil {
		err = fmt.Errorf("%s: %w", filepath.Join(dir, manifestFile), err)
	}
	return manifest, shard, err
}

// Require adds settings to the run's, and refuses them if the folder was made with others.
func (s *Store) Require(settings Settings) error {
	for name, value := range settings {
		if value != "" {
			s.manifest.Settings[name] = value
		}
	}
	if s.stored == nil {
		return nil
	}
	return refuseChanges(s.dir, durable.Changes(s.stored.Settings, settings, settings))
}

// Close releases the lock.
func (s *Store) Close() error { return s.lock.Close() }

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Store) requireModel(settings Settings, stamp string) error {
	before := s.manifest.ModelSettings
	s.manifest.ModelSettings, s.manifest.ModelStamp = settings, stamp
	if before == nil {
		return nil
	}
	return refuseChanges(s.dir, durable.Changes(before, settings, before, settings))
}

// begin writes the manifest, and then the items: a folder is never left with files of ours and no manifest.
func (s *Store) begin() error {
	if s.stored != nil {
		if err := refuseChanges(s.dir, durable.Changes(s.stored.Settings, s.manifest.Settings, s.stored.Settings)); err != nil {
			return err
		}
	}
	if s.unused != nil && !maps.Equal(s.unused, s.manifest.Settings) {
		for _, name := range []string{itemsFile, summariesFile, failuresFile, usageFile} {
			if err := os.Remove(s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	if s.stored == nil { // judgements of answers that are gone must not pass to new ones
		if err := os.Remove(s.path(judgementsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if s.stored == nil || s.stored.ModelStamp != s.manifest.ModelStamp {
		if err := s.writeManifest(); err != nil {
			return err
		}
	}
	return errors.Join(writeOnce(s.path(summariesFile), summariesOf(s.items)), writeOnce(s.path(itemsFile), s.items))
}

func (s *Store) writeManifest() error { return durable.ReplaceJSON(s.path(manifestFile), s.manifest) }

func writeOnce[T any](path string, values []T) error {
	if _, err := os.Stat(path); err == nil || len(values) == 0 {
		return nil
	}
	return durable.ReplaceLines(path, values)
}

// Import stores replies made elsewhere. Importing the same ones again changes nothing.
func (s *Store) Import(responses map[string]bench.Reply) error {
	var records []record
	var failures []Failure
	for _, item := range s.items {
		if response, ok := responses[item.ID]; response.Err != nil {
			failures = append(failures, failureOf(item, response.Err))
		} else if ok {
			records = append(records, record{reply: replyOf(response), Video: item.Video})
		}
	}
	if err := s.Require(Settings{"predictions": digest(records)}); err != nil {
		return err
	}
	if err := s.begin(); err != nil {
		return err
	}
	return errors.Join(durable.ReplaceLines(s.path(recordsFile), records), durable.ReplaceLines(s.path(failuresFile), failures))
}

// readReplies calls each with every stored reply and the index of its item.
func readReplies(dir string, items []bench.Item, each func(index int, r storedReply)) error {
	unanswered := make(map[string]int, len(items))
	for index, item := range items {
		unanswered[item.ID] = index
	}
	return durable.ReadLines(filepath.Join(dir, recordsFile), func(r storedReply) error {
		index, ok := unanswered[r.ID]
		if !ok {
			return fmt.Errorf("the id %q is answered twice, or is not one of this run's", r.ID)
		}
		delete(unanswered, r.ID)
		each(index, r)
		return nil
	})
}
