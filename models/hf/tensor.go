package hf

import (
	"math"
	"os"
	"sync"
	"unsafe"

	"github.com/nlpodyssey/safetensors"
	"golang.org/x/sys/unix"
)

// Tensor is one weight, in row-major order. Its methods are safe for concurrent use.
type Tensor struct {
	Name  string
	Shape []int

	format safetensors.DType
	// data is a slice of file, which is a whole mapping.
	data, file []byte
	update     *lowRank
}

// Float32s fills dst with the elements that start at index first. It panics if the tensor has too few.
func (t Tensor) Float32s(dst []float32, first int) {
	switch t.format {
	case safetensors.F32:
		copy(dst, elements[float32](t.data)[first:][:len(dst)])
	case safetensors.BF16:
		for i, bits := range elements[uint16](t.data)[first:][:len(dst)] {
			dst[i] = math.Float32frombits(uint32(bits) << 16)
		}
	default:
		values := float16Values()
		for i, bits := range elements[uint16](t.data)[first:][:len(dst)] {
			dst[i] = values[bits]
		}
	}
	if t.update != nil {
		t.update.addTo(dst, first)
	}
}

// Mapped returns the file's own bytes if they are the tensor's float32 values, and otherwise nil.
// They last until the checkpoint is closed.
func (t Tensor) Mapped() []byte {
	if t.format != safetensors.F32 || t.update != nil {
		return nil
	}
	return t.data
}

// wideBuffers hold float32 values on their way to bfloat16: enough rows to merge an adapter efficiently.
var wideBuffers = sync.Pool{New: func() any { return new([1 << 19]float32) }}

// BFloat16s is Float32s for the bits of bfloat16 values, rounded to nearest with ties to even.
func (t Tensor) BFloat16s(dst []uint16, first int) {
	if t.format == safetensors.BF16 && t.update == nil {
		copy(dst, elements[uint16](t.data)[first:][:len(dst)])
		return
	}
	buffer := wideBuffers.Get().(*[1 << 19]float32)
	defer wideBuffers.Put(buffer)
	for len(dst) > 0 {
		wide := buffer[:min(len(dst), len(buffer))]
		t.Float32s(wide, first)
		for i, value := range wide {
			bits := math.Float32bits(value)
			dst[i] = uint16((bits + 0x7FFF + bits>>16&1) >> 16)
			if bits&0x7FFFFFFF > 0x7F800000 {
				dst[i] = 0x7FC0 // Rounding could turn a NaN into a number.
			}
		}
		dst, first = dst[len(wide):], first+len(wide)
	}
}

// Release drops the tensor's pages from the process's resident set. It can still be read.
func (t Tensor) Release() {
	start := cap(t.file) - cap(t.data)
	pages := t.file[start-start%os.Getpagesize() : start+len(t.data)]
	_ = unix.Madvise(pages, unix.MADV_DONTNEED) // Pages that stay cost only memory.
	if t.update != nil {
		t.update.release()
	}
}

// elements views little-endian data as numbers. Both amd64 and arm64 read them at any alignment.
func elements[T uint16 | float32](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

// float16Values gives the value of every IEEE half-precision bit pattern.
var float16Values = sync.OnceValue(func() *[1 << 16]float32 {
	var values [1 << 16]float32
	for bits := range 1 << 15 {
		exponent, fraction := bits>>10, bits&0x3FF
		switch exponent {
		case 0:
			values[bits] = float32(math.Ldexp(float64(fraction), -24))
		case 0x1F:
			values[bits] = math.Float32frombits(0x7F800000 | uint32(fraction)<<13)
		default:
			values[bits] = float32(math.Ldexp(float64(0x400|fraction), exponent-25))
		}
		values[bits|1<<15] = -values[bits]
	}
	return &values
})
