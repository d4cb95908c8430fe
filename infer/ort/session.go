package ort

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"unsafe"

	onnx "github.com/yalue/onnxruntime_go"
	"golang.org/x/sync/errgroup"

	"framewise/infer/graph"
)

// Feeds are tensors by the name of a graph's input or output.
type Feeds map[string]Tensor

// Session is a graph loaded on a device.
type Session struct {
	device          *Device
	session         *onnx.DynamicAdvancedSession
	options         *onnx.RunOptions
	inputs, outputs []string
}

// Load puts a graph's weights on the device, unless they are already there, and opens a session.
func (d *Device) Load(g *graph.Graph) *Session { return d.LoadAll(g)[0] }

// LoadAll is Load for several graphs, and gives nil for one that is nil. On the CPU the sessions open
// side by side, since each packs its weights on a single thread.
func (d *Device) LoadAll(graphs ...*graph.Graph) []*Session {
	sessions := make([]*Session, len(graphs))
	var opening errgroup.Group
	for i, g := range graphs {
		if g == nil {
			continue
		}
		weights := d.loadWeights(g.Weights())
		s := &Session{device: d}
		sessions[i], d.sessions = s, append(d.sessions, s)
		d.do(func() error {
			if d.IsGPU() {
				return s.open(g, weights)
			}
			opening.Go(func() error { return errors.Join(s.open(g, weights), weights.seal()) })
			return nil
		})
	}
	d.err = cmp.Or(d.err, opening.Wait())
	return sessions
}

func (s *Session) open(g *graph.Graph, weights embedded) error {
	model := g.Serialise()
	s.inputs, s.outputs = model.Inputs, model.Outputs
	options, err := s.device.sessionOptions(weights)
	if err != nil {
		return err
	}
	defer options.Destroy()
	if s.session, err = onnx.NewDynamicAdvancedSessionWithONNXData(model.ONNX, s.inputs, s.outputs, options); err != nil {
		return err
	}
	if s.options, err = onnx.NewRunOptions(); err != nil {
		return err
	}
	return s.options.AddRunConfigEntry("disable_synchronize_execution_providers", "1")
}

func (d *Device) sessionOptions(weights embedded) (*onnx.SessionOptions, error) {
	o, err := onnx.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	// The graphs come fused as they should run, and their shapes change at every step.
	err = errors.Join(o.SetGraphOptimizationLevel(onnx.GraphOptimizationLevelDisableAll), o.SetMemPattern(false))
	for file, data := range weights.files {
		err = errors.Join(err, embedWeight(o, file, data))
	}
	if d.IsGPU() {
		return o, errors.Join(err, d.useCUDA(o))
	}
	return o, errors.Join(err,
		// ONNX Runtime would count the machine's cores, whatever share of them this process was given.
		o.SetIntraOpNumThreads(runtime.GOMAXPROCS(0)),
		// Each session has its own threads, which must not spin while another session runs.
		o.AddSessionConfigEntry("session.force_spinning_stop", "1"),
		o.AddSessionConfigEntry("session.use_external_initializer_file_buffers_directly", "1"),
		o.AddSessionConfigEntry("session.set_denormal_as_zero", "1"))
}

func (d *Device) useCUDA(o *onnx.SessionOptions) error {
	return keepingSignalHandlers(func() error {
		provider, err := onnx.NewCUDAProviderOptions()
		if err != nil {
			return fmt.Errorf("%w: run make FLAVOUR=cuda", err)
		}
		defer provider.Destroy()
		return errors.Join(
			provider.Update(map[string]string{
				"device_id":               strconv.Itoa(d.ordinal),
				"has_user_compute_stream": "1",
				"user_compute_stream":     fmt.Sprint(uintptr(d.backend.(*cuda).stream)),
			}),
			o.AppendExecutionProviderCUDA(provider),
			d.shareArena(),
			o.SetIntraOpNumThreads(1),
			o.AddSessionConfigEntry("session.use_env_allocators", "1"),
			o.AddSessionConfigEntry("session.disable_cpu_ep_fallback", "1"),
			// Plan.Check does this once a step; the sanitiser would take two kernels a layer.
			o.AddSessionConfigEntry("session.paged_attention.skip_input_sanitizer", "1"))
	})
}

// shareArena gives all the device's sessions one pool of working memory, as they never run at once.
// It never shrinks, so the addresses in captured work stay valid.
func (d *Device) shareArena() error {
	if d.arena {
		return nil
	}
	config, err := onnx.NewArenaCfgV2(map[string]int{"initial_chunk_size_bytes": 512 << 20})
	if err != nil {
		return err
	}
	defer config.Destroy()
	err = d.setArena(config)
	d.arena = err == nil
	return err
}

// setArena registers an arena for the device's memory, or with nil removes it.
func (d *Device) setArena(config *onnx.ArenaCfg) error {
	// These calls take a C type of onnxruntime_go's own, and only this one returns a variable of it.
	place, err := onnx.GetMemoryInfo()
	if err != nil {
		return err
	}
	*(*unsafe.Pointer)(unsafe.Pointer(&place)) = *handle(d.here)
	if config == nil {
		return onnx.UnregisterAllocator(place)
	}
	return onnx.CreateAndRegisterAllocatorV2("CUDAExecutionProvider", place, config, nil)
}

// Run queues the graph. Every output needs a tensor too, except those that update an input.
func (s *Session) Run(feeds Feeds) {
	d := s.device
	d.do(func() error {
		values := make([]onnx.Value, 0, len(s.inputs)+len(s.outputs))
		defer func() {
			for _, v := range values {
				_ = v.Destroy()
			}
		}()
		for _, names := range [][]string{s.inputs, s.outputs} {
			for _, name := range names {
				v, err := d.bind(graph.Original(name), feeds)
				if err != nil {
					return fmt.Errorf("tensor %s: %w", name, err)
				}
				values = append(values, v)
			}
		}
		return s.session.RunWithOptions(values[:len(s.inputs)], values[len(s.inputs):], s.options)
	})
}

func (d *Device) bind(name string, feeds Feeds) (onnx.Value, error) {
	t, ok := feeds[name]
	if !ok {
		if t, ok = d.resident[name]; !ok {
			return nil, errors.New("not given")
		}
	}
	if t.host != nil {
		return newValue(t, d.host)
	}
	return newValue(t, d.here)
}

func (s *Session) close() error {
	if s.options == nil { // it never opened
		return nil
	}
	return errors.Join(s.options.Destroy(), s.session.Destroy())
}
