// Package whisper turns speech into timed cues, with Whisper's published checkpoints.
//
// A track is cut at pauses into windows (window.go), which are decoded independently and so can be
// batched (engine.go, graphs.go). Tokens are chosen greedily under Whisper's rules (row.go), and then
// judged and timed (transcribe.go).
package whisper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"framewise/infer/ort"
	"framewise/models/hf"
	"framewise/models/local"
)

// Options say which checkpoint to load, and where.
type Options struct {
	Dir     string
	Device  string   // auto, cpu, cuda, or GPUs as in cuda:0,1
	Observe Observer // for tests and checks
}

// Observer is shown each token that goes into the decoder, with the start of its window and the
// logits that come out.
type Observer func(window time.Duration, input int32, logits []float32)

// Model is a loaded checkpoint. Its methods are safe for concurrent use.
type Model struct {
	*config
	tokenizer *hf.Tokenizer
	engines   []*engine
	end       context.CancelCauseFunc
}

// Open loads a checkpoint on each of the chosen devices.
func Open(ctx context.Context, o Options) (*Model, error) {
	ordinals, err := local.ChooseDevices(cmp.Or(o.Device, "auto"))
	if err != nil {
		return nil, err
	}
	checkpoint, err := hf.Open(o.Dir, hf.Options{})
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close()
	life, end := context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, func() { end(ctx.Err()) })()
	m := &Model{end: end}
	if err := m.load(life, checkpoint, ordinals, o.Observe); err != nil {
		return nil, errors.Join(fmt.Errorf("model %s: %w", o.Dir, err), m.Close())
	}
	return m, nil
}

func (m *Model) load(life context.Context, checkpoint *hf.Checkpoint, ordinals []int, observe Observer) (err error) {
	if m.config, err = readConfig(checkpoint); err != nil {
		return err
	}
	graphs, err := m.emit(checkpoint, ordinals[0] != ort.CPU)
	if err != nil {
		return err
	}
	var loading errgroup.Group
	loading.Go(func() (err error) {
		m.tokenizer, err = checkpoint.Tokenizer()
		return err
	})
	for _, ordinal := range ordinals {
		e := &engine{config: m.config, observe: observe, stopped: make(chan struct{})}
		m.engines = append(m.engines, e)
		loading.Go(func() error { return e.start(life, ordinal, graphs) })
	}
	return loading.Wait()
}

// CheckLanguage refuses a Request's language that the model does not know.
func (m *Model) CheckLanguage(code string) error {
	_, err := m.languageToken(code)
	return err
}

// Device names the devices in use.
func (m *Model) Device() string {
	var names []string
	for _, e := range m.engines {
		names = append(names, e.name)
	}
	return strings.Join(names, ", ")
}

// Concurrency is how many windows are decoded at once: so many short tracks fill the batches.
func (m *Model) Concurrency() (lanes int) {
	for _, e := range m.engines {
		lanes += e.lanes
	}
	return lanes
}

// Err returns the fault that stopped a device, if any did. Tracks given to that device fail with it.
func (m *Model) Err() error {
	for _, e := range m.engines {
		select {
		case <-e.stopped:
			return e.err
		default:
		}
	}
	return nil
}

// Close ends any calls in flight, and frees the devices.
func (m *Model) Close() (err error) {
	m.end(errors.New("the model is closed"))
	for _, e := range m.engines {
		<-e.stopped
		err = errors.Join(err, e.closeErr)
	}
	return err
}
