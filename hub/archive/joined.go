package archive

import (
	"io"
	"os"
	"slices"
)

// joined reads parts as one file. It keeps only one open, since an open file keeps its space.
type joined struct {
	parts  []Part
	locate func(Part) string
	// starts has each part's offset, and then the end.
	starts []int64
	// tail follows the parts.
	tail []byte

	open  *os.File
	index int
}

func newJoined(parts []Part, locate func(Part) string) *joined {
	starts := []int64{0}
	for i, part := range parts {
		starts = append(starts, starts[i]+part.Size)
	}
	return &joined{parts: parts, locate: locate, starts: starts}
}

func (j *joined) end() int64 { return j.starts[len(j.parts)] }

func (j *joined) ReadAt(p []byte, offset int64) (read int, err error) {
	if offset < 0 {
		return 0, os.ErrInvalid
	}
	for read < len(p) && err == nil {
		var n int
		n, err = j.readPart(p[read:], offset+int64(read))
		read += n
	}
	return read, err
}

func (j *joined) readPart(p []byte, offset int64) (n int, err error) {
	if past := offset - j.end(); past >= int64(len(j.tail)) {
		return 0, io.EOF
	} else if past >= 0 {
		return copy(p, j.tail[past:]), nil
	}
	next, _ := slices.BinarySearch(j.starts, offset+1)
	if j.open == nil || j.index != next-1 {
		j.Close()
		if j.open, err = os.Open(j.locate(j.parts[next-1])); err != nil {
			return 0, err
		}
		j.index = next - 1
	}
	return j.open.ReadAt(p[:min(int64(len(p)), j.starts[next]-offset)], offset-j.starts[j.index])
}

func (j *joined) Close() {
	if j.open != nil {
		j.open.Close()
	}
}
