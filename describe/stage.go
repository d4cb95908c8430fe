package describe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"framewise/internal/durable"
)

// Role is a model that does one stage of the work. It is loaded only if it is needed.
type Role[M any] struct {
	Name     string
	Settings map[string]string
	// Stamp changes whenever the model may have. The model is then loaded, to compare its own settings.
	Stamp string
	Load  func(context.Context) (Loaded[M], error)
}

// Loaded is a model that is ready for work.
type Loaded[M any] struct {
	Model    M
	Settings map[string]string // all about it that affects an answer
	Close    func() error
}

// Record says how a stage's answers were made. Model and Stamp may change, so that files can be moved.
type Record struct {
	Model         string            `json:"model"`
	Settings      map[string]string `json:"settings"`
	ModelSettings map[string]string `json:"model_settings"`
	Stamp         string            `json:"model_stamp"`
}

// stage holds a folder to one Record, from the stage's first stored answer on.
type stage[M any] struct {
	role        Role[M]
	out, path   string
	fail        func(error) // ends the whole job
	loaded      Loaded[M]
	closed      error
	load, store func() error // each works once

	mu     sync.Mutex
	record Record
	stored bool
}

// openStage refuses a role whose settings, with the further ones, differ from the folder's.
func openStage[M any](ctx context.Context, j *job, name string, role Role[M], further map[string]string) (*stage[M], error) {
	maps.Copy(further, role.Settings)
	maps.DeleteFunc(further, func(_, value string) bool { return value == "" })
	s := &stage[M]{role: role, out: j.Out, path: filepath.Join(j.Out, workFolder, name+".json"), fail: j.fail}
	s.load, s.store = sync.OnceValue(func() error { return s.loadModel(ctx) }), sync.OnceValue(s.write)
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		s.record.Settings = further
		return s, nil
	} else if s.stored = true; err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &s.record); err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	return s, s.refuse(s.record.Settings, further)
}

func (s *stage[M]) refuse(before, now map[string]string) error {
	lines := durable.Changes(before, now, before, now)
	if len(lines) == 0 {
		return nil
	}
	name := strings.TrimSuffix(filepath.Base(s.path), ".json")
	return fmt.Errorf("%s holds %s made with other settings; restore them, or choose another --out:\n  %s", s.out, name, strings.Join(lines, "\n  "))
}

// confirm loads a model that may not be the one whose answers are stored.
func (s *stage[M]) confirm() error {
	if !s.stored || s.record.Stamp == s.role.Stamp {
		return nil
	}
	if err := s.load(); err != nil {
		return err
	}
	return s.store()
}

func (s *stage[M]) loadModel(ctx context.Context) (err error) {
	if s.loaded, err = s.role.Load(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stored {
		if err := s.refuse(s.record.ModelSettings, s.loaded.Settings); err != nil {
			return err
		}
	}
	s.record.Model, s.record.ModelSettings, s.record.Stamp = s.role.Name, s.loaded.Settings, s.role.Stamp
	return nil
}

func (s *stage[M]) model() (M, error) {
	err := s.closed
	if err == nil {
		err = s.load()
	}
	if err != nil {
		s.fail(err)
	}
	return s.loaded.Model, err
}

func (s *stage[M]) current() Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

func (s *stage[M]) write() error { return durable.ReplaceJSON(s.path, s.current()) }

// keep stores one of the stage's results.
func (s *stage[M]) keep(w *work, e entry) {
	if err := s.store(); err != nil {
		s.fail(err)
		return
	}
	w.log.Add(e)
}

// close frees the device for the next stage.
func (s *stage[M]) close() {
	if s.closed = errors.New("the files changed while they were being described: run it again"); s.loaded.Close != nil {
		_ = s.loaded.Close() // its answers are stored
		s.loaded.Close = nil
	}
}
