package ort

import (
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"framewise/infer/graph"
)

// transfer is a piece of a weight and the place where it belongs.
type transfer struct {
	to   Buffer
	fill func([]byte)
}

// embedded holds the weights that a session borrows as it opens.
type embedded struct {
	files  map[string][]byte
	staged Buffer // has those that had to be converted or rearranged
}

// loadWeights keeps the weights that are new to the device, and returns the embedded ones.
func (d *Device) loadWeights(weights []*graph.Weight) embedded {
	e := embedded{files: map[string][]byte{}}
	var inputs, staged []*graph.Weight
	for _, w := range weights {
		switch _, resident := d.resident[w.Name]; {
		case w.Mapped != nil:
			e.files[w.Name] = w.Mapped
		case w.Embedded:
			staged = append(staged, w)
		case !resident:
			inputs = append(inputs, w)
		}
	}
	_, places := d.store(inputs)
	for i, place := range places {
		d.Keep(inputs[i].Name, place)
	}
	e.staged, places = d.store(staged)
	for i, place := range places {
		e.files[staged[i].Name] = place.host
	}
	return e
}

// seal gives the memory back. Embedded weights are all the matrices of Gemm nodes, whose kernel packs its own copy
// as the session opens. The staged addresses stay taken, so a later read would fault, and not find other data.
func (e embedded) seal() error {
	if e.staged.size == 0 {
		return nil
	}
	return errors.Join(unix.Madvise(e.staged.host, unix.MADV_DONTNEED), unix.Mprotect(e.staged.host, unix.PROT_NONE))
}

// store lays weights end to end in one new buffer.
func (d *Device) store(weights []*graph.Weight) (all Buffer, places []Tensor) {
	size := 0
	for _, w := range weights {
		size += w.Bytes()
	}
	if size == 0 {
		return all, nil
	}
	if all = d.Tensor(graph.Uint8, size).Buffer; d.err != nil {
		return all, nil
	}
	var transfers []transfer
	if !d.IsGPU() {
		_ = unix.Madvise(all.host, unix.MADV_HUGEPAGE) // only saves page faults
	}
	offset := 0
	for _, w := range weights {
		start := offset
		for _, p := range w.Pieces {
			transfers = append(transfers, transfer{all.Slice(offset, p.Elements*w.Type.Size()), p.Fill})
			offset += p.Elements * w.Type.Size()
		}
		places = append(places, Tensor{all.Slice(start, offset-start), w.Type, w.Shape})
		offset = start + w.Bytes()
	}
	if d.IsGPU() {
		d.stream(transfers)
	} else {
		fill(transfers)
	}
	return all, places
}

// streamBytes is the host memory that is filled while as much again is on its way to the GPU.
const streamBytes = 128 << 20

// stream sends transfers to a GPU through two small host buffers.
func (d *Device) stream(transfers []transfer) {
	size, total := 0, 0
	for _, t := range transfers {
		size, total = max(size, t.to.size), total+graph.Align(t.to.size)
	}
	size = max(size, min(total, streamBytes))
	buffers := []Buffer{d.HostBuffer(size), d.HostBuffer(size)}
	defer d.release(buffers[0])
	defer d.release(buffers[1])
	sent := []*Event{{}, {}}
	for turn := 0; len(transfers) > 0 && d.err == nil; turn = 1 - turn {
		var staged []transfer
		for used := 0; len(staged) < len(transfers) && used+transfers[len(staged)].to.size <= size; {
			t := transfers[len(staged)]
			staged = append(staged, transfer{buffers[turn].Slice(used, t.to.size), t.fill})
			used += graph.Align(t.to.size)
		}
		d.Await(sent[turn])
		fill(staged)
		for i, t := range staged {
			d.Copy(transfers[i].to, t.to)
		}
		d.Mark(sent[turn])
		transfers = transfers[len(staged):]
	}
}

// fill fills host buffers on all cores.
func fill(transfers []transfer) {
	queue := make(chan transfer, len(transfers))
	for _, t := range transfers {
		queue <- t
	}
	close(queue)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for t := range queue {
				t.fill(t.to.host)
			}
		})
	}
	workers.Wait()
}
