package whisper

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"framewise/infer/graph"
	"framewise/infer/ort"
	"framewise/models/nn"
)

// The most windows that are decoded together. They may take a sixth of the machine's memory, or
// half of what a GPU has free.
const cpuLanes, gpuLanes = 16, 64

// An engine is the goroutine that drives one device. Each row that it decodes has a lane of every
// cache. A finished row's lane goes to the next window at once, so the batch stays full.
type engine struct {
	*config
	observe Observer

	queue    chan *row
	load     atomic.Int64 // tracks given to it
	name     string
	lanes    int
	stopped  chan struct{}
	err      error // why it stopped
	closeErr error

	device           *ort.Device
	encoder, decoder *ort.Session
	heard, said      ort.Feeds
	text, scores     ort.Tensor
	scoresCopy       ort.Buffer
	taps             []graph.Feed // of the convolutions
	mels, inputs     *ort.Staging
	replays          map[int]func() // by the rows in a step
	stepped          ort.Event
	rows             []*row // by lane; nil where free
}

// start loads the graphs on a device, and leaves the engine running until life ends.
func (e *engine) start(life context.Context, ordinal int, g graphs) error {
	ready := make(chan struct{})
	go func() {
		runtime.LockOSThread() // CUDA's current device belongs to the thread
		defer close(e.stopped)
		if e.device, e.err = ort.Open(life, ordinal); e.err != nil {
			return
		}
		if e.allocate(g); e.device.Err() == nil {
			close(ready)
			e.run(life)
		}
		e.err, e.closeErr = fmt.Errorf("on %s: %w", e.name, cmp.Or(e.device.Err(), context.Cause(life))), e.device.Close()
	}()
	select {
	case <-ready:
		return nil
	case <-e.stopped:
		return e.err
	}
}

func (e *engine) allocate(g graphs) {
	d := e.device
	sessions := d.LoadAll(g.encoder, g.decoder)
	e.name, e.encoder, e.decoder = d.Name, sessions[0], sessions[1]
	laneBytes := len(halves) * e.DecoderLayers * (encodedRows + e.Positions) * e.Width * g.float.Size()
	if e.lanes = min(cpuLanes, d.Available()/6/laneBytes); d.IsGPU() {
		e.lanes = min(gpuLanes, d.Available()/2/laneBytes)
	}
	e.lanes = max(e.lanes, 1)
	e.queue, e.heard, e.said, e.replays = make(chan *row, e.lanes), ort.Feeds{}, ort.Feeds{}, map[int]func(){}
	for layer := range e.DecoderLayers {
		for _, half := range halves {
			heard := d.Tensor(g.float, e.heardShape(e.lanes, d.IsGPU())...)
			if e.heard[heardName(layer, half)] = heard; !d.IsGPU() {
				_ = unix.Madvise(heard.Bytes(), unix.MADV_HUGEPAGE) // only for speed: every step reads it all
			}
			e.said[saidName(layer, half)] = d.Tensor(g.float, e.saidShape(e.lanes)...)
		}
	}
	e.text, e.scores = d.Tensor(graph.Float32, e.lanes, e.textTokens()), d.Tensor(graph.Float32, e.lanes, e.scoresWidth())
	e.scoresCopy = d.HostBuffer(4 * e.lanes * e.scoresWidth())
	e.taps = nn.ConvolutionFeeds(e.convolutions(), nn.Grid{Chunks: 1, Frames: windowFrames, Bins: 1, Filled: windowFrames}, encodedRows)(1)
	e.mels, e.inputs = d.NewStaging(2<<20, 2), d.NewStaging(2*graph.Align(4*e.lanes), 1)
}

func (e *engine) run(life context.Context) {
	for e.device.Err() == nil {
		if len(e.rows) == 0 {
			select {
			case r := <-e.queue:
				e.admit(r)
			case <-life.Done():
				return
			}
		}
		for len(e.queue) > 0 && (len(e.rows) < e.lanes || slices.Contains(e.rows, nil)) {
			e.admit(<-e.queue)
		}
		if e.closeRanks(); len(e.rows) > 0 {
			e.step()
		}
	}
}

// admit encodes a window straight into the first free lane. So rows take their first step in the
// order of their arrival, and a file's votes do not depend on what else is in the batch.
func (e *engine) admit(r *row) {
	if r.ctx.Err() != nil {
		return
	}
	lane := slices.Index(e.rows, nil)
	if lane < 0 {
		lane, e.rows = len(e.rows), append(e.rows, nil)
	}
	feeds, _ := e.mels.Send(append(e.taps, graph.FeedOf(nn.Spectra, r.mel, 1, windowFrames+1, e.Bins))...)
	for name, cache := range e.heard {
		feeds[name] = cache.Rows(lane, 1)
	}
	e.encoder.Run(feeds)
	e.rows[lane], r.mel, r.input = r, nil, e.Start
}

// closeRanks moves the last rows into the lanes that are still free. That costs about as much as
// two of a row's steps.
func (e *engine) closeRanks() {
	for lane := slices.Index(e.rows, nil); lane >= 0; lane = slices.Index(e.rows, nil) {
		last := len(e.rows) - 1
		if e.rows[last] != nil {
			for _, caches := range []ort.Feeds{e.heard, e.said} {
				for _, cache := range caches {
					e.device.Copy(cache.Rows(lane, 1).Buffer, cache.Rows(last, 1).Buffer)
				}
			}
		}
		e.rows[lane] = e.rows[last]
		e.rows = e.rows[:last]
	}
}

// step gives every row one more token.
func (e *engine) step() {
	d, count := e.device, len(e.rows)
	if d.IsGPU() {
		count = min(e.lanes, (count+3)&^3) // free lanes pad the step to one of a few shapes
	}
	tokens, positions := make([]int32, count), make([]int32, count)
	for lane, r := range e.rows {
		tokens[lane], positions[lane] = r.input, int32(r.position)
	}
	feeds, _ := e.inputs.Send(graph.FeedOf(tokenInput, tokens), graph.FeedOf(positionInput, positions))
	e.launch(count, func() {
		for _, tensors := range []ort.Feeds{e.heard, e.said, {textOutput: e.text, scoresOutput: e.scores}} {
			for name, tensor := range tensors {
				feeds[name] = tensor.Rows(0, count)
			}
		}
		e.decoder.Run(feeds)
	})
	d.Copy(e.scoresCopy, e.scores.Rows(0, count).Buffer)
	d.Mark(&e.stepped)
	if d.Await(&e.stepped); d.Err() != nil {
		return
	}
	for lane, r := range e.rows {
		s := scores(graph.View[float32](e.scoresCopy.Bytes())[lane*e.scoresWidth():][:e.scoresWidth()])
		if e.observe != nil {
			e.observe(r.start, r.input, append(graph.View[float32](d.Read(e.text.Rows(lane, 1).Buffer)), s[summaryWidth:]...))
		}
		if r.ctx.Err() != nil {
			e.rows[lane] = nil
		} else if e.advance(r, s) {
			e.rows[lane] = nil
			close(r.done)
		}
	}
}

// launch runs a step. On a GPU, a shape's first step loads its kernels, its second is captured, and
// the rest replay that.
func (e *engine) launch(count int, work func()) {
	replay, seen := e.replays[count]
	if !seen || !e.device.IsGPU() {
		replay, e.replays[count] = work, nil
	} else if replay == nil {
		replay = e.device.Capture(work)
		e.replays[count] = replay
	}
	replay()
}

// submit queues a row, and await returns when it is finished.
func (e *engine) submit(r *row) {
	select {
	case e.queue <- r:
	case <-r.ctx.Done():
	case <-e.stopped:
	}
}

func (e *engine) await(r *row) error {
	select {
	case <-r.done:
		return r.err
	case <-r.ctx.Done():
		return r.ctx.Err()
	case <-e.stopped:
		return e.err
	}
}
