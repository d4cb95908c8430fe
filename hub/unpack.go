package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/schollz/progressbar/v3"

	"framewise/hub/archive"
)

const (
	otherFolder       = "give --out a folder on a larger disk"
	bytesBetweenSaves = 1 << 30
	memberInProgress  = workDir + "/member" + incomplete
)

// Unpack unpacks the archives that are in a folder, with no network, and counts them.
func (c *Client) Unpack(ctx context.Context, dir string, deleteArchives bool) (int, error) {
	if _, err := os.Stat(dir); err != nil {
		return 0, err
	}
	f, err := c.openFolder(dir)
	if err != nil {
		return 0, err
	}
	defer f.close()
	sizes := map[string]int64{}
	err = fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		visible, _ := admit(name)
		if err == nil && !visible && entry.IsDir() {
			return fs.SkipDir
		}
		// The files of the Hugging Face cache are links.
		if info, err := os.Stat(f.path(name)); err == nil && visible && info.Mode().IsRegular() {
			sizes[name] = info.Size()
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, u := range f.Archives {
		maps.DeleteFunc(sizes, func(name string, _ int64) bool { _, ours := u.Members[name]; return ours })
		for _, part := range u.spent() {
			if _, kept := sizes[part.Path]; !kept {
				sizes[part.Path] = part.Size
			}
		}
	}
	archives := archive.Group(sizes)
	for _, a := range archives {
		if err := a.CheckParts(); err != nil {
			return 0, fmt.Errorf("%s: %w: download it again", dir, err)
		}
	}
	pending := f.pending(archives)
	remedy := "add --delete-archives, which frees each part once it is unpacked"
	if deleteArchives {
		remedy = "move the archives to a larger disk"
	}
	if err := f.requireSpace(dir, f.roomToUnpack(pending, deleteArchives), remedy); err != nil {
		return 0, fmt.Errorf("unpacking: %w", err)
	}
	return len(archives), f.unpackAll(ctx, pending, deleteArchives)
}

// spent returns the parts that are needed no more.
func (u *unpacking) spent() []archive.Part {
	if u.Done {
		return u.Parts
	}
	return u.Before(u.Mark)
}

// left estimates the bytes that are still to be unpacked.
func (u *unpacking) left() int64 {
	if u.Done {
		return 0
	}
	left := u.Size()
	for _, size := range u.Members {
		left -= size
	}
	return max(left, 0)
}

// pending returns the state of each archive. One whose parts have changed, or that has lost a member, starts again.
func (f *folder) pending(archives []archive.Archive) (pending []*unpacking) {
	for _, a := range archives {
		u := f.Archives[a.Name]
		if u == nil || !u.continuesAs(a) || !f.hasMembers(u) {
			u = &unpacking{Members: map[string]int64{}}
		}
		u.Archive, f.Archives[a.Name], pending = a, u, append(pending, u)
	}
	return pending
}

// continuesAs allows for later parts that have been added or mended, since the spent ones may be gone.
func (u *unpacking) continuesAs(a archive.Archive) bool {
	spent := len(u.spent())
	return slices.Equal(u.Parts, a.Parts) || !u.Done && spent > 0 && spent < len(a.Parts) && slices.Equal(u.spent(), a.Parts[:spent])
}

func (f *folder) hasMembers(u *unpacking) bool {
	for name, size := range u.Members {
		if !hasSize(f.path(name), size) {
			f.say("%q is gone or has changed, so %q is needed again.", f.path(name), u.Name)
			return false
		}
	}
	return true
}

// roomToUnpack estimates the most that unpacking adds at any moment. Videos do not shrink in an
// archive, and a member is written before the two parts that it may lie across are freed.
func (f *folder) roomToUnpack(pending []*unpacking, deleteArchives bool) int64 {
	var kept, passing int64
	for _, u := range pending {
		var stays, largest int64
		for _, part := range u.Parts[len(u.spent()):] {
			if largest = max(largest, part.Size); !deleteArchives && f.exists(part.Path) {
				stays += part.Size
			}
		}
		stays = min(stays, u.left())
		freed := u.left() - stays
		if u.FreesAsItGoes() {
			freed = min(freed, 2*largest)
		}
		kept, passing = kept+stays, max(passing, freed)
	}
	return kept + passing
}

func (f *folder) unpackAll(ctx context.Context, pending []*unpacking, deleteArchives bool) error {
	var total int64
	for _, u := range pending {
		// A kill can come between the record and the deletion.
		if err := f.release(u, deleteArchives); err != nil {
			return err
		}
		total += u.left()
	}
	if pending = slices.DeleteFunc(pending, func(u *unpacking) bool { return u.Done }); len(pending) == 0 {
		return nil
	}
	bar := f.newBar("Unpacking", total)
	defer endBar(bar)
	for _, u := range pending {
		if err := f.unpack(ctx, u, deleteArchives, bar); err != nil {
			return fmt.Errorf("unpacking %q: %w", u.Name, err)
		}
	}
	_ = bar.Finish()
	return nil
}

func (f *folder) unpack(ctx context.Context, u *unpacking, deleteArchives bool, bar *progressbar.ProgressBar) error {
	locate := func(part archive.Part) string {
		if f.exists(staged(part.Path)) {
			return f.path(staged(part.Path))
		}
		return f.path(part.Path)
	}
	// The record is saved before parts are deleted. Members written since then are known again by their content.
	var unsaved int64
	commit := func() error {
		unsaved = 0
		if err := f.save(); err != nil {
			return err
		}
		return f.release(u, deleteArchives)
	}
	err := u.Walk(locate, u.Mark, func(member archive.Member, mark archive.Mark) error {
		member.Content = tracked{ctx, member.Content, bar}
		if err := f.extract(u, member); err != nil {
			return err
		}
		before := len(u.spent())
		if u.Mark, unsaved = mark, unsaved+member.Size; len(u.spent()) > before || unsaved > bytesBetweenSaves {
			return commit()
		}
		return ctx.Err()
	})
	if err != nil {
		return errors.Join(err, f.save())
	}
	u.Done = true
	return commit()
}

// release deletes the parts that have been read.
func (f *folder) release(u *unpacking, deleteArchives bool) error {
	for _, part := range u.spent() {
		names := []string{staged(part.Path)}
		if deleteArchives {
			names = append(names, part.Path)
		}
		for _, name := range names {
			if err := f.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// extract writes a member, which gets its name only once it is whole.
func (f *folder) extract(u *unpacking, member archive.Member) error {
	visible, err := admit(member.Name)
	if !visible || member.Type.IsDir() {
		return err
	}
	if !member.Type.IsRegular() {
		f.say("%q is a link or a device, and is left out.", member.Name)
		return nil
	}
	name := filepath.Clean(member.Name)
	if member.SameAs != "" {
		size, known := u.Members[filepath.Clean(member.SameAs)]
		if !known {
			return fmt.Errorf("%q is a link to %q, which is not in the archive", member.Name, member.SameAs)
		}
		first, err := f.root.Open(filepath.Clean(member.SameAs))
		if err != nil {
			return err
		}
		defer first.Close()
		member.Content, member.Size = first, size
	}
	if _, err = f.root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		err = f.write(name, member)
	} else if err == nil {
		err = f.compare(name, member)
	}
	if errors.Is(err, errInTheWay) && f.owns(name) {
		f.say("%q has another %q, which is left out.", u.Name, name)
		return nil
	} else if err != nil {
		return fmt.Errorf("%q: %w", member.Name, err)
	}
	u.Members[name] = member.Size
	return nil
}

// owns reports whether a file came from the hub or from an archive.
func (f *folder) owns(name string) bool {
	for _, u := range f.Archives {
		if _, ok := u.Members[name]; ok {
			return true
		}
	}
	return f.Verified[name]
}

func (f *folder) write(name string, member archive.Member) error {
	out, err := f.root.Create(memberInProgress)
	if err != nil {
		return err
	}
	defer out.Close()
	defer func() { _ = f.root.Remove(memberInProgress) }()
	if err := f.requireSpace(f.root.Name(), member.Size, otherFolder); err != nil {
		return err
	}
	// The wrapper hides ReadFrom, which would copy 32 KiB at a time.
	if _, err := io.CopyBuffer(struct{ io.Writer }{out}, member.Content, make([]byte, min(member.Size, 1<<20)+1)); err != nil {
		return err
	}
	if err := out.Sync(); err != nil {
		return err
	}
	return f.place(memberInProgress, name)
}

// compare accepts a file that is there already if it is the member.
func (f *folder) compare(name string, member archive.Member) error {
	if !hasSize(f.path(name), member.Size) {
		return f.inTheWay(name, "archive's")
	}
	there, err := os.Open(f.path(name))
	if err != nil {
		return err
	}
	defer there.Close()
	var sums [2][]byte
	for i, content := range []io.Reader{member.Content, there} {
		hash := sha256.New()
		if _, err := io.Copy(hash, content); err != nil {
			return err
		}
		sums[i] = hash.Sum(nil)
	}
	if !bytes.Equal(sums[0], sums[1]) {
		return f.inTheWay(name, "archive's")
	}
	return nil
}

// tracked shows a reader's progress, and ends with the context.
type tracked struct {
	ctx    context.Context
	reader io.Reader
	bar    *progressbar.ProgressBar
}

func (t tracked) Read(p []byte) (int, error) {
	if err := t.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := t.reader.Read(p)
	_ = t.bar.Add(n) // it stays full once past the estimate
	return n, err
}
