package archive

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

func (a Archive) walkZip(whole *joined, from Mark, visit func(Member, Mark) error) (err error) {
	if a.hasVolumes() {
		if whole.tail, err = joinedDirectory(whole); err != nil {
			return damaged(err)
		}
	}
	reader, err := zip.NewReader(whole, whole.end()+int64(len(whole.tail)))
	if err != nil {
		return damaged(err)
	}
	for i := from.Member; i < len(reader.File); i++ {
		file, mark := reader.File[i], Mark{Member: i + 1}
		if file.Flags&1 != 0 {
			return fmt.Errorf("%q needs a password", file.Name)
		}
		content, err := file.Open()
		if err != nil {
			return fmt.Errorf("%q: %w", file.Name, damaged(err))
		}
		if a.hasVolumes() { // only then are the members known to be in order
			start, _ := file.DataOffset() // Open has read it
			mark.Offset = start + int64(file.CompressedSize64)
		}
		member := Member{Name: file.Name, Type: file.Mode().Type(), Size: int64(min(file.UncompressedSize64, math.MaxInt64)), Content: content}
		if err := visit(member, mark); err != nil {
			return err
		}
	}
	return nil
}

// The records of PKWARE's APPNOTE.TXT, sections 4.3.12 to 4.3.16.
type (
	entryRecord struct {
		Signature                    [4]byte
		Passed                       [16]byte
		Packed, Size                 uint32
		NameLen, ExtraLen, RemarkLen uint16
		Volume                       uint16
		Attributes                   [6]byte
		Offset                       uint32
	}
	end64Record struct {
		Signature                [4]byte
		Length                   uint64
		Versions                 uint32
		LastVolume, Volume       uint32
		Here, Count, Size, Start uint64
	}
	locatorRecord struct {
		Signature [4]byte
		Volume    uint32
		Start     uint64
		Volumes   uint32
	}
	endRecord struct {
		Signature                       [4]byte
		LastVolume, Volume, Here, Count uint16
		Size, Start                     uint32
		RemarkLen                       uint16
	}
)

var (
	entrySignature   = [4]byte{'P', 'K', 1, 2}
	end64Signature   = [4]byte{'P', 'K', 6, 6}
	locatorSignature = [4]byte{'P', 'K', 6, 7}
	endSignature     = [4]byte{'P', 'K', 5, 6}
	little           = binary.LittleEndian
)

// maxDirectoryBytes holds about a million members.
const maxDirectoryBytes = 128 << 20

// joinedDirectory returns a directory that makes the volumes one plain zip when it follows them.
// archive/zip ignores the volume that an offset counts from, so here each counts from the first.
func joinedDirectory(whole *joined) ([]byte, error) {
	old, count, err := readDirectory(whole)
	if err != nil {
		return nil, err
	}
	type entry struct {
		start  int64
		record []byte
	}
	var entries []entry
	for range count {
		start, record, err := convertEntry(whole, old)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{start, record})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.start, b.start) })
	var directory []byte
	for _, e := range entries {
		directory = append(directory, e.record...)
	}
	size, start := uint64(len(directory)), uint64(whole.end())
	return appendRecords(directory,
		end64Record{Signature: end64Signature, Length: 44, Here: count, Count: count, Size: size, Start: start},
		locatorRecord{Signature: locatorSignature, Start: start + size, Volumes: 1},
		endRecord{Signature: endSignature, Here: math.MaxUint16, Count: math.MaxUint16, Size: math.MaxUint32, Start: math.MaxUint32}), nil
}

func appendRecords(to []byte, records ...any) []byte {
	for _, record := range records {
		to, _ = binary.Append(to, little, record) // each has a fixed size
	}
	return to
}

// place turns an offset in a volume into one in the whole.
func (j *joined) place(volume uint32, offset uint64) (int64, error) {
	if int(volume) >= len(j.parts) || offset > uint64(j.parts[volume].Size) {
		return 0, fmt.Errorf("volume %d is absent or too short", volume+1)
	}
	return j.starts[volume] + int64(offset), nil
}

func readDirectory(whole *joined) (directory *bytes.Buffer, count uint64, err error) {
	read := func(at int64, record any) error {
		return binary.Read(io.NewSectionReader(whole, at, whole.end()-at), little, record)
	}
	last := make([]byte, min(whole.parts[len(whole.parts)-1].Size, 1<<17)) // the record, and its longest remark
	if _, err := whole.ReadAt(last, whole.end()-int64(len(last))); err != nil {
		return nil, 0, err
	}
	var short endRecord
	index := bytes.LastIndex(last, endSignature[:])
	at := whole.end() - int64(len(last)-index)
	if index < 0 || read(at, &short) != nil {
		return nil, 0, errors.New("its last volume, which is named .zip, is absent or cut off")
	}
	if volumes := int(short.LastVolume) + 1; volumes != len(whole.parts) {
		return nil, 0, fmt.Errorf("it has %d volumes, and %d are here", volumes, len(whole.parts))
	}
	end := end64Record{Volume: uint32(short.Volume), Count: uint64(short.Count), Size: uint64(short.Size), Start: uint64(short.Start)}
	var locator locatorRecord
	if read(at-int64(binary.Size(locator)), &locator) == nil && locator.Signature == locatorSignature {
		if at, err = whole.place(locator.Volume, locator.Start); err != nil || read(at, &end) != nil || end.Signature != end64Signature {
			return nil, 0, cmp.Or(err, zip.ErrFormat)
		}
	}
	if at, err = whole.place(end.Volume, end.Start); err != nil {
		return nil, 0, err
	}
	if end.Size > maxDirectoryBytes {
		return nil, 0, fmt.Errorf("its directory has over %d MiB", maxDirectoryBytes>>20)
	}
	data := make([]byte, min(int64(end.Size), whole.end()-at))
	_, err = whole.ReadAt(data, at)
	return bytes.NewBuffer(data), end.Count, err
}

// convertEntry reads an entry, and writes it with its sizes and its offset in the whole as a Zip64 field.
func convertEntry(whole *joined, old *bytes.Buffer) (start int64, record []byte, err error) {
	var e entryRecord
	if binary.Read(old, little, &e) != nil || e.Signature != entrySignature || old.Len() < int(e.NameLen)+int(e.ExtraLen) {
		return 0, nil, zip.ErrFormat
	}
	name, wide := old.Next(int(e.NameLen)), bytes.NewReader(zip64Field(old.Next(int(e.ExtraLen))))
	old.Next(int(e.RemarkLen))
	values, volume := [3]uint64{uint64(e.Size), uint64(e.Packed), uint64(e.Offset)}, uint32(e.Volume)
	for i := range values {
		if values[i] == math.MaxUint32 && binary.Read(wide, little, &values[i]) != nil {
			return 0, nil, zip.ErrFormat
		}
	}
	if volume == math.MaxUint16 && binary.Read(wide, little, &volume) != nil {
		return 0, nil, zip.ErrFormat
	}
	if start, err = whole.place(volume, values[2]); err != nil {
		return 0, nil, err
	}
	values[2] = uint64(start)
	field := appendRecords(nil, uint16(zip64Tag), uint16(binary.Size(values)), values)
	e.Size, e.Packed, e.Offset = math.MaxUint32, math.MaxUint32, math.MaxUint32
	e.Volume, e.ExtraLen, e.RemarkLen = 0, uint16(len(field)), 0
	return start, appendRecords(nil, e, name, field), nil
}

const zip64Tag = 1

func zip64Field(extra []byte) []byte {
	for len(extra) >= 4 {
		end := min(4+int(little.Uint16(extra[2:])), len(extra))
		if little.Uint16(extra) == zip64Tag {
			return extra[4:end]
		}
		extra = extra[end:]
	}
	return nil
}
