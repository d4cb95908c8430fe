// Package archive reads zip and tar archives that may come in parts, of which the earlier ones may
// be gone once they have been read.
package archive

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Part is one file of an archive.
type Part struct {
	Path string
	Size int64
}

// Archive is a zip or a tar, as its parts in order.
type Archive struct {
	Name  string
	Parts []Part
}

// Size is that of all the parts.
func (a Archive) Size() (size int64) {
	for _, part := range a.Parts {
		size += part.Size
	}
	return size
}

var (
	// zip -s makes NAME.z01, NAME.z02, ... and last NAME.zip.
	volumeName = regexp.MustCompile(`^(.+)\.z\d{2,}$`)
	// split makes NAME.tar.part.aa, NAME.zip.001 and the like.
	partName = regexp.MustCompile(`^(.+\.(?:tar|zip))(?:[._-]part[._-]?(?:[a-z]{2,3}|\d+)|\.\d+|\.[a-f][a-z])?$`)
)

// Group finds the archives among files, which are given as sizes by path.
func Group(sizes map[string]int64) (archives []Archive) {
	parts := map[string][]Part{}
	for path, size := range sizes {
		if match := volumeName.FindStringSubmatch(path); match != nil {
			parts[match[1]+".zip"] = append(parts[match[1]+".zip"], Part{path, size})
		} else if match := partName.FindStringSubmatch(path); match != nil {
			parts[match[1]] = append(parts[match[1]], Part{path, size})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		a := Archive{name, parts[name]}
		last := func(p Part) int { return map[bool]int{true: 1}[p.Path == name] }
		slices.SortFunc(a.Parts, func(x, y Part) int {
			return cmp.Or(last(x)-last(y), len(x.Path)-len(y.Path), strings.Compare(x.Path, y.Path))
		})
		if last(a.Parts[len(a.Parts)-1]) == 1 && !a.hasVolumes() { // someone has joined the parts already
			a.Parts = a.Parts[len(a.Parts)-1:]
		}
		archives = append(archives, a)
	}
	return archives
}

func (a Archive) hasVolumes() bool { return volumeName.MatchString(a.Parts[0].Path) }

// CheckParts finds a gap or a cut-off part in a file that was split. A tar has no checksums, so
// it would take the wrong bytes for a member's. The volumes of a zip are checked as they are read.
func (a Archive) CheckParts() error {
	for i := 1; i < len(a.Parts) && !a.hasVolumes(); i++ {
		before, part := a.Parts[i-1], a.Parts[i]
		if next := successor(before.Path); part.Path != next {
			return fmt.Errorf("%q is missing", next)
		}
		if before.Size+1 < max(part.Size, a.Parts[0].Size) { // split -n makes some a byte longer
			return fmt.Errorf("%q is cut off", before.Path)
		}
	}
	return nil
}

// successor counts up the letters or digits that end a name.
func successor(name string) string {
	rest, last := name[:len(name)-1], name[len(name)-1]
	switch {
	case last == 'z':
		return successor(rest) + "a"
	case last == '9' && strings.TrimRight(rest, "0123456789") == rest:
		return rest + "10"
	case last == '9':
		return successor(rest) + "0"
	}
	return rest + string(last+1)
}

// FreesAsItGoes reports whether parts are spent before the end is reached.
func (a Archive) FreesAsItGoes() bool { return a.hasVolumes() || strings.HasSuffix(a.Name, ".tar") }

// Member is an entry of an archive.
type Member struct {
	// Name is as the archive has it, and so cannot be trusted.
	Name string
	Type fs.FileMode
	Size int64
	// SameAs names the earlier member that a hard link stands for.
	SameAs string
	// Content has Size bytes, or ends in an error.
	Content io.Reader
}

// Mark is a place between two members.
type Mark struct {
	// Member counts those before the place, and no later one needs the bytes before Offset.
	Member int
	Offset int64
}

// Before returns the parts that nothing after the mark needs. The last is never one: it shows where the archive ends.
func (a Archive) Before(mark Mark) []Part {
	count := 0
	for end := a.Parts[0].Size; count < len(a.Parts)-1 && end <= mark.Offset; end += a.Parts[count].Size {
		count++
	}
	return a.Parts[:count]
}

// Walk visits the members after a mark, each with the mark that follows it. locate gives the file of a part.
func (a Archive) Walk(locate func(Part) string, from Mark, visit func(Member, Mark) error) error {
	whole := newJoined(a.Parts, locate)
	defer whole.Close()
	if strings.HasSuffix(a.Name, ".zip") {
		return a.walkZip(whole, from, visit)
	}
	return walkTar(io.NewSectionReader(whole, 0, a.Size()), from, visit)
}

const tarBlock = 512

func walkTar(whole *io.SectionReader, mark Mark, visit func(Member, Mark) error) error {
	position := func() int64 { at, _ := whole.Seek(0, io.SeekCurrent); return at }
	for {
		// Each member has its own reader: one would go on through what visit left unread, in parts that may be gone.
		if _, err := whole.Seek(mark.Offset, io.SeekStart); err != nil {
			return err
		}
		reader := tar.NewReader(whole)
		header, err := reader.Next()
		// The reader takes a file that stops between two members for a whole one.
		if errors.Is(err, io.EOF) && position() > mark.Offset {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		member := Member{Name: header.Name, Type: header.FileInfo().Mode().Type(), Size: header.Size, Content: reader}
		stored := header.Size
		switch {
		case header.Typeflag == tar.TypeLink:
			member.SameAs, stored = header.Linkname, 0
		case header.Typeflag == tar.TypeXGlobalHeader:
			member.Type, stored = fs.ModeDir, 0 // there is nothing to write
		case header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.major"]+header.PAXRecords["GNU.sparse.numblocks"] != "":
			return fmt.Errorf("%q is a sparse file: unpack the archive with tar", header.Name)
		case member.Type != 0:
			stored = 0
		}
		if stored > whole.Size()-position() {
			return damaged(fmt.Errorf("%q is cut off", header.Name))
		}
		mark = Mark{mark.Member + 1, (position() + stored + tarBlock - 1) / tarBlock * tarBlock}
		if err := visit(member, mark); err != nil {
			return err
		}
	}
}

func damaged(cause error) error {
	if errors.As(cause, new(*fs.PathError)) {
		return cause
	}
	return fmt.Errorf("the archive is damaged, or lacks a part: %w", cause)
}
