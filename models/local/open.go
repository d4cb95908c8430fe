package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"framewise/infer/ort"
	"framewise/models"
	"framewise/models/hf"
)

// Open loads a checkpoint of any registered family.
func Open(ctx context.Context, o models.Options) (models.Model, error) {
	m, err := OpenTuned(ctx, o, Tuning{})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// OpenTuned is Open for tests and measurements.
func OpenTuned(ctx context.Context, o models.Options, tuning Tuning) (*Model, error) {
	ordinals, err := ChooseDevices(cmp.Or(o.Device, "auto"))
	if err != nil {
		return nil, err
	}
	checkpoint, err := hf.Open(o.Dir, hf.Options{BaseDir: o.BaseDir, Processor: o.Processor})
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close()
	m := &Model{}
	if err := m.load(ctx, checkpoint, o, ordinals, tuning); err != nil {
		return nil, errors.Join(fmt.Errorf("model %s: %w", o.Dir, err), m.Close())
	}
	return m, nil
}

func (m *Model) load(ctx context.Context, checkpoint *hf.Checkpoint, o models.Options, ordinals []int, tuning Tuning) (err error) {
	if m.architecture, err = describe(checkpoint); err != nil {
		return err
	}
	gpu := ordinals[0] != ort.CPU
	weights, err := checkpoint.Weights(m.architecture.Rename)
	if err != nil {
		return err
	}
	graphs, err := emitGraphs(m.architecture, weights, gpu, o, tuning)
	if err != nil {
		return err
	}
	generation, thinking, err := m.loadText(checkpoint, o)
	if err != nil {
		return err
	}
	runtimeVersion, err := ort.Version()
	if err != nil {
		return err
	}

	loading, loadingCtx := errgroup.WithContext(ctx)
	if o.Revision == "" {
		loading.Go(func() (err error) {
			o.Revision, err = checkpoint.Revision(loadingCtx)
			return err
		})
	}
	for _, ordinal := range ordinals {
		e := newEngine(generation.StopTokens)
		m.engines = append(m.engines, e)
		loading.Go(func() error {
			return e.start(loadingCtx, ordinal, func(d *ort.Device) (*executor, error) {
				return newExecutor(d, m.architecture, graphs, generation.RepetitionPenalty, tuning)
			})
		})
	}
	if err := cmp.Or(loading.Wait(), ctx.Err()); err != nil {
		return err
	}

	m.info = m.architecture.info()
	m.info.Settings = map[string]string{
		"model_type": checkpoint.ModelType, "revision": o.Revision, "precision": "f32", "thinking": thinking,
		"repetition_penalty": fmt.Sprint(generation.RepetitionPenalty), "decode_attention": "plain", "onnxruntime": runtimeVersion,
	}
	if gpu {
		m.info.Settings["precision"] = "bf16"
	}
	if graphs.folded != nil {
		m.info.Settings["decode_attention"] = "folded"
	}
	var names []string
	for _, e := range m.engines {
		names, m.info.Concurrency = append(names, e.name), m.info.Concurrency+e.limits.concurrency
	}
	m.info.Device = strings.Join(names, ", ")
	return nil
}

func (a Architecture) info() models.Info {
	return models.Info{
		ContextLength: a.Decoder.Context, Sees: a.Vision != nil, Weighs: true, PixelBoxes: a.PixelBoxes,
		Hears: a.Hearing != nil, LongestSound: a.longestSound(),
	}
}

func (m *Model) loadText(checkpoint *hf.Checkpoint, o models.Options) (g hf.Generation, thinking string, err error) {
	m.prompter = prompter{Architecture: m.architecture}
	if m.prompter.tokenizer, err = checkpoint.Tokenizer(); err != nil {
		return g, "", err
	}
	if m.prompter.template, err = checkpoint.Template(); err != nil {
		return g, "", err
	}
	if thinking, m.inReasoning, err = m.prompter.setThinking(cmp.Or(o.Thinking, "auto")); err != nil {
		return g, "", err
	}
	g, err = checkpoint.Generation(m.prompter.tokenizer)
	return g, thinking, err
}
