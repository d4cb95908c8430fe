package sampler

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"framewise/media"
)

// WriteClip writes a clip without loss: its description, then its pixels and samples as they lie in memory.
func WriteClip(w io.Writer, clip *media.Clip) error {
	head := *clip
	head.Frames = slices.Clone(clip.Frames)
	var pixels [][]byte
	for i, frame := range head.Frames {
		if frame.Picture != nil {
			head.Frames[i].Picture, pixels = &media.Picture{Size: frame.Size}, append(pixels, frame.RGB)
		}
	}
	if head.Sound != nil {
		head.Sound = &media.Sound{Samples: []float32{0}} // gob would drop an empty one
	}
	if err := gob.NewEncoder(w).Encode(head); err != nil {
		return err
	}
	for _, rgb := range pixels {
		if _, err := w.Write(rgb); err != nil {
			return err
		}
	}
	if clip.Sound == nil {
		return nil
	}
	if err := binary.Write(w, binary.NativeEndian, uint32(len(clip.Sound.Samples))); err != nil {
		return err
	}
	return binary.Write(w, binary.NativeEndian, clip.Sound.Samples)
}

// ReadClip reads what WriteClip wrote, and no further.
func ReadClip(r *bufio.Reader) (*media.Clip, error) {
	var clip media.Clip
	if err := gob.NewDecoder(r).Decode(&clip); err != nil {
		return nil, err
	}
	for i, frame := range clip.Frames {
		if frame.Picture == nil {
			continue
		}
		if frame.Validate() != nil {
			return nil, fmt.Errorf("frame %d has no valid size", i)
		}
		frame.RGB = make([]byte, 3*frame.Width*frame.Height)
		if _, err := io.ReadFull(r, frame.RGB); err != nil {
			return nil, err
		}
	}
	if clip.Sound == nil {
		return &clip, nil
	}
	var count uint32
	if err := binary.Read(r, binary.NativeEndian, &count); err != nil || media.SampleTime(int(count)) > MaxSound {
		return nil, cmp.Or(err, errors.New("the sound has no valid length"))
	}
	clip.Sound.Samples = make([]float32, count)
	return &clip, binary.Read(r, binary.NativeEndian, clip.Sound.Samples)
}
