package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/schollz/progressbar/v3"

	"framewise/hub/archive"
)

// Dataset says what to bring into which folder.
type Dataset struct {
	// Name is owner/name or owner/name@revision.
	Name string
	// Only, if not empty, has the beginnings of the paths that are wanted.
	Only []string
	Dir  string
	// DeleteArchives also deletes, once they are unpacked, those that the user put in Dir.
	DeleteArchives bool
}

// Pull downloads a data set and unpacks its archives, deleting each part that it downloaded as soon
// as it has been read. The folder stays at its first commit, so a complete one needs no network.
func (c *Client) Pull(ctx context.Context, d Dataset) (commit string, err error) {
	r, err := newRepository(c.cache, datasets, d.Name)
	if err != nil {
		return "", err
	}
	f, err := c.openFolder(d.Dir)
	if err != nil {
		return "", err
	}
	defer f.close()
	if err = f.pin(ctx, r, d.Only); err == nil {
		err = f.complete(ctx, r, d.DeleteArchives)
	}
	if err != nil {
		return "", fmt.Errorf("%s/%s: %w", c.host(), r.page(), err)
	}
	return f.Commit, nil
}

// pin lists the files, unless the folder has them on record.
func (f *folder) pin(ctx context.Context, r *repository, only []string) error {
	if f.Repository != "" {
		if id, revision, _ := strings.Cut(f.Repository, "@"); id != r.id || !slices.Contains([]string{"main", revision, f.Commit}, r.revision) {
			return fmt.Errorf("%s holds %s at %.12s: give --out another folder", f.root.Name(), id, f.Commit)
		}
		r.commit = f.Commit
		return nil
	}
	if r.commit != r.revision {
		r.commit = "" // what another tool has cached may be old
	}
	files, err := f.list(ctx, r)
	if err != nil {
		return err
	}
	for name := range files {
		visible, err := admit(name)
		if err != nil {
			return err
		}
		if !visible || len(only) > 0 && !slices.ContainsFunc(only, func(start string) bool { return strings.HasPrefix(name, start) }) {
			delete(files, name)
		}
	}
	if len(files) == 0 {
		return errors.New("it has none of the files that are needed")
	}
	f.Repository, f.Commit, f.Files = r.id+"@"+r.revision, r.commit, files
	return f.save()
}

// staged is where a file is downloaded to, and where a part of an archive stays.
func staged(name string) string {
	return filepath.Join(workDir, fmt.Sprintf("%.8x-%.100s", sha256.Sum256([]byte(name)), filepath.Base(name)))
}

func (f *folder) complete(ctx context.Context, r *repository, deleteArchives bool) error {
	sizes := map[string]int64{}
	for name, file := range f.Files {
		sizes[name] = file.Size
	}
	pending := f.pending(archive.Group(sizes))
	isPart, isSpent := map[string]bool{}, map[string]bool{}
	for _, u := range pending {
		for i, part := range u.Parts {
			isPart[part.Path], isSpent[part.Path] = true, i < len(u.spent())
		}
	}
	var files []file
	var absent int64
	for name, file := range f.Files {
		done := isSpent[name] || hasSize(f.path(staged(name)), file.Size) || f.Verified[name] && hasSize(f.path(name), file.Size)
		if file.path = name; !done {
			files = append(files, file)
			if !f.exists(name) {
				absent += lacking(f.path(staged(name)+incomplete), file)
			}
		}
	}
	if err := f.requireSpace(f.root.Name(), absent+f.roomToUnpack(pending, deleteArchives), otherFolder); err != nil {
		return err
	}
	// Small files first: a refusal then comes before anything large has been fetched.
	slices.SortFunc(files, func(a, b file) int { return cmp.Or(cmp.Compare(a.Size, b.Size), strings.Compare(a.path, b.path)) })
	var mu sync.Mutex
	err := f.eachFile(ctx, r, files, func(ctx context.Context, file file, bar *progressbar.ProgressBar) error {
		err := f.obtain(ctx, r, file, !isPart[file.path], bar)
		mu.Lock()
		defer mu.Unlock()
		f.Verified[file.path] = err == nil && f.exists(file.path)
		return err
	})
	if len(files) > 0 {
		err = errors.Join(err, f.save())
	}
	if err != nil {
		return err
	}
	return f.unpackAll(ctx, pending, deleteArchives)
}

// obtain downloads a file, or verifies the copy that is already at its name.
func (f *folder) obtain(ctx context.Context, r *repository, file file, isLoose bool, bar *progressbar.ProgressBar) error {
	if own, err := os.Open(f.path(file.path)); err == nil {
		defer own.Close()
		p := &partial{file: file, out: own, hash: file.newHash(), bar: bar}
		if !hasSize(own.Name(), file.Size) {
			return f.inTheWay(file.path, "hub's")
		}
		if err := p.resume(ctx); err != nil || p.matches() {
			return err
		}
		return f.inTheWay(file.path, "hub's")
	}
	if f.offline {
		return errors.New("HF_HUB_OFFLINE forbids it")
	}
	name := staged(file.path)
	out, err := f.root.OpenFile(name+incomplete, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := f.receive(ctx, r, file, out, bar); err != nil {
		return err
	}
	if isLoose {
		return f.place(name+incomplete, file.path)
	}
	return f.place(name+incomplete, name)
}
