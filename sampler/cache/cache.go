// Package cache keeps sampled clips on disk, without loss, for the next run.
//
// A file and the settings that choose its frames name a folder. In it, one small file holds what a
// Spec's Format needs to know, and each format has a clip. Files appear whole, by renaming, and
// carry a checksum. So runs can share a cache, and anything in it can be deleted at any time.
package cache

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"framewise/media"
	"framewise/sampler"
)

const shapeFile = "shape"

// Cache is a sampler.Sampler that asks another only for the clips that it lacks.
type Cache struct {
	dir      string
	inner    sampler.Sampler
	settings map[string]string
	warn     func(error)
	warned   sync.Once
}

// New returns a cache in dir. The settings must name all that affects inner's pixels, beyond the
// file and the Spec. A clip that cannot be stored is still returned; warn hears of the first.
func New(dir string, inner sampler.Sampler, settings map[string]string, warn func(error)) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("frame cache: %w", err)
	}
	return &Cache{dir: dir, inner: inner, settings: settings, warn: warn}, nil
}

// Sample implements sampler.Sampler.
func (c *Cache) Sample(ctx context.Context, path string, specs ...sampler.Spec) ([]*media.Clip, error) {
	file, changed := identify(path)
	clips := make([]*media.Clip, len(specs))
	var lacking []sampler.Spec
	for i, spec := range specs {
		if entry := c.entry(file, spec); entry != "" {
			clips[i], _ = load(entry, spec) // an entry that cannot be read is made again
		}
		if clips[i] == nil {
			lacking = append(lacking, spec)
		}
	}
	if lacking == nil {
		return clips, nil
	}
	if slices.ContainsFunc(lacking, kept) {
		outwait(changed)
	}
	made, err := c.inner.Sample(ctx, path, lacking...)
	if err != nil {
		return nil, err
	}
	after, _ := identify(path)
	for i, clip := range made {
		clips[slices.Index(clips, nil)] = clip
		if entry := c.entry(file, lacking[i]); entry != "" && after == file {
			if err := store(entry, lacking[i], clip); err != nil {
				c.warned.Do(func() { c.warn(fmt.Errorf("cannot add to the frame cache: %w", err)) })
			}
		}
	}
	return clips, nil
}

// kept reports whether a spec's clips are cached: those of a sampling rule are.
func kept(spec sampler.Spec) bool { return spec.Frames > 0 && spec.Times == nil && !spec.TimesOnly }

func outwait(changed time.Time) {
	// A second change within one tick of the file system's clock would leave no trace, so the
	// reading starts only once that tick is over. Some file systems tick every two seconds.
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	time.Sleep(min(tick, tick-time.Since(changed)))
}

// identify names a file as it is now, or returns "", and says when it last changed. The change
// time is the kernel's: unlike the modification time, no copying tool can set it back.
func identify(path string) (string, time.Time) {
	path, err := filepath.Abs(path)
	var stat syscall.Stat_t
	if err != nil || syscall.Stat(path, &stat) != nil {
		return "", time.Time{}
	}
	return fmt.Sprintf("%q %d %d %v %v", path, stat.Ino, stat.Size, stat.Mtim, stat.Ctim), time.Unix(stat.Ctim.Unix())
}

// entry returns the folder for a file's clips, or "".
func (c *Cache) entry(file string, spec sampler.Spec) string {
	if file == "" || !kept(spec) {
		return ""
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s | %d %v %q | %q", file, spec.Frames, spec.FPS, cmp.Or(spec.Rule, sampler.DefaultRule), c.settings))
	return filepath.Join(c.dir, fmt.Sprintf("%x", key[:16]))
}

func clipFile(entry string, spec sampler.Spec, source media.Size, count int) (string, error) {
	format, err := spec.FormatFor(source, count)
	return filepath.Join(entry, fmt.Sprintf("%v-%s.clip", format.Size, format.Filter)), err
}

func load(entry string, spec sampler.Spec) (clip *media.Clip, err error) {
	var source media.Size
	var count int
	err = readChecked(filepath.Join(entry, shapeFile), func(r *bufio.Reader) error {
		_, err := fmt.Fscanln(r, &source.Width, &source.Height, &count)
		return err
	})
	if err != nil {
		return nil, err
	}
	name, err := clipFile(entry, spec, source, count)
	if err != nil {
		return nil, err
	}
	err = readChecked(name, func(r *bufio.Reader) (err error) {
		clip, err = sampler.ReadClip(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	clip.Cached, clip.Work = true, media.Work{}
	return clip, nil
}

func store(entry string, spec sampler.Spec, clip *media.Clip) error {
	name, err := clipFile(entry, spec, clip.Source, len(clip.Frames))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(entry, 0o777); err != nil {
		return err
	}
	removeAbandoned(entry)
	if err := writeChecked(name, func(w io.Writer) error { return sampler.WriteClip(w, clip) }); err != nil {
		return err
	}
	return writeChecked(filepath.Join(entry, shapeFile), func(w io.Writer) error {
		_, err := fmt.Fprintln(w, clip.Source.Width, clip.Source.Height, len(clip.Frames))
		return err
	})
}
