package testmodel

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Weight is a tensor whose values follow from its name, and lie within Spread of Centre.
type Weight struct {
	Name           string
	Shape          []int
	Centre, Spread float64
	StoredAs       string // if not by its Name
}

// Weights lists a checkpoint's weights.
func Weights(checkpoint string) (weights []Weight) {
	for _, line := range recipeOf(checkpoint).Weights {
		var w Weight
		var shape string
		if _, err := fmt.Sscan(line, &w.Name, &shape, &w.Centre, &w.Spread); err != nil {
			panic(fmt.Errorf("%s: %w", line, err))
		}
		for side := range strings.SplitSeq(shape, "x") {
			n, _ := strconv.Atoi(side)
			w.Shape = append(w.Shape, n)
		}
		for _, w.Name = range expand(w.Name) {
			weights = append(weights, w)
		}
	}
	return weights
}

// expand lists the names that one such as "layers.{0,1}.weight" stands for.
func expand(name string) (names []string) {
	head, rest, found := strings.Cut(name, "{")
	if !found {
		return []string{name}
	}
	numbers, tail, _ := strings.Cut(rest, "}")
	for number := range strings.SplitSeq(numbers, ",") {
		names = append(names, expand(head+number+tail)...)
	}
	return names
}

// WriteWeights writes only the weights of any of this package's checkpoints, which needs no file from
// outside. Unless they are random, they are zeros in a sparse file.
func WriteWeights(dir, checkpoint string, random bool) error {
	weights := Weights(checkpoint)
	if weights == nil {
		return fmt.Errorf("there is no recipe for %q", checkpoint)
	}
	return WriteTensors(filepath.Join(dir, "model.safetensors"), weights, random)
}

// WriteTensors is WriteWeights for any list of weights. They are stored in bf16.
func WriteTensors(path string, weights []Weight, random bool) error {
	entries, starts := map[string]any{}, []int{0}
	for i, w := range weights {
		size := 2
		for _, side := range w.Shape {
			size *= side
		}
		starts = append(starts, starts[i]+size)
		entries[cmp.Or(w.StoredAs, w.Name)] = map[string]any{"dtype": "BF16", "shape": w.Shape, "data_offsets": starts[i : i+2]}
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	header = append(header, strings.Repeat(" ", -len(header)&7)...)
	header = append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var writing errgroup.Group
	writing.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; random && i < len(weights); i++ {
		writing.Go(func() error { return weights[i].write(file, len(header)+starts[i], (starts[i+1]-starts[i])/2) })
	}
	_, err = file.WriteAt(header, 0)
	return errors.Join(err, writing.Wait(), file.Truncate(int64(len(header)+starts[len(weights)])), file.Close())
}

func (w Weight) write(file *os.File, offset, count int) error {
	var levels [256]uint16
	for i := range levels {
		// The inner conversion keeps the compiler from fusing the arithmetic, which NumPy does not.
		levels[i] = uint16(math.Float32bits(float32(w.Centre+float64(w.Spread*(float64(i)/127.5-1)))) >> 16)
	}
	const piece = 1 << 20
	var halves []byte
	for first := 0; first < count; first += piece {
		halves = halves[:0]
		for _, level := range noiseFrom(w.Name, first, min(piece, count-first)) {
			halves = binary.LittleEndian.AppendUint16(halves, levels[level])
		}
		if _, err := file.WriteAt(halves, int64(offset+2*first)); err != nil {
			return err
		}
	}
	return nil
}

// Noise returns bytes that depend on a name alone: SplitMix64 from its SHA-256.
func Noise(name string, count int) []byte { return noiseFrom(name, 0, count) }

// noiseFrom starts at a multiple of 8.
func noiseFrom(name string, first, count int) []byte {
	sum := sha256.Sum256([]byte(name))
	bytes := make([]byte, 0, count+7)
	for i := uint64(first / 8); len(bytes) < count; i++ {
		x := binary.LittleEndian.Uint64(sum[:]) + i*0x9E3779B97F4A7C15
		x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
		x = (x ^ x>>27) * 0x94D049BB133111EB
		bytes = binary.LittleEndian.AppendUint64(bytes, x^x>>31)
	}
	return bytes[:count]
}
