package hub

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"
)

const parallelFiles = 8

func (c *Client) download(ctx context.Context, r *repository, files []file) error {
	if len(files) == 0 {
		return nil
	}
	if c.offline {
		return c.offlineError(fmt.Sprintf("%q", files[0].path))
	}
	if err := errors.Join(os.MkdirAll(r.locks, 0o777), os.MkdirAll(filepath.Join(r.dir, "blobs"), 0o777)); err != nil {
		return err
	}
	if err := c.requireSpace(c.cache, r.lacking(files), "set HF_HOME to a folder on a larger disk"); err != nil {
		return err
	}
	return c.eachFile(ctx, r, files, func(ctx context.Context, f file, bar *progressbar.ProgressBar) error { return c.fetch(ctx, r, f, bar) })
}

// eachFile fetches several files at a time, under one progress bar.
func (c *Client) eachFile(ctx context.Context, r *repository, files []file, fetch func(context.Context, file, *progressbar.ProgressBar) error) error {
	if len(files) == 0 {
		return nil
	}
	var total int64
	for _, f := range files {
		total += f.Size
	}
	bar := c.newBar("Downloading "+r.id, total)
	defer endBar(bar)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for _, f := range files {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := fetch(ctx, f, bar); err != nil {
				return fmt.Errorf("downloading %q: %w", f.path, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func endBar(bar *progressbar.ProgressBar) {
	if !bar.IsFinished() {
		_ = bar.Exit()
	}
}

func (c *Client) newBar(title string, total int64) *progressbar.ProgressBar {
	out, interval := c.Progress, 10*time.Second
	if out == nil {
		out = io.Discard
	}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		interval = 100 * time.Millisecond
	}
	return progressbar.NewOptions64(max(total, 1),
		progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(title),
		progressbar.OptionSetWidth(20), progressbar.OptionShowBytes(true), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(interval), progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionOnCompletion(func() { fmt.Fprintln(out) }))
}

// fetch brings one file into the snapshot, under the lock that huggingface_hub takes for it.
func (c *Client) fetch(ctx context.Context, r *repository, f file, bar *progressbar.ProgressBar) error {
	lock := flock.New(filepath.Join(r.locks, f.checksum()+".lock"), flock.SetPermissions(0o664))
	defer lock.Close()
	// Some cluster file systems have no locks. Two writers then put the same bytes at the same offsets.
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if hasSize(r.blobPath(f), f.Size) {
		_ = bar.Add64(f.Size)
		return r.link(f)
	}
	out, err := os.OpenFile(r.blobPath(f)+incomplete, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := c.receive(ctx, r, f, out, bar); err != nil {
		return err
	}
	if err := os.Rename(out.Name(), r.blobPath(f)); err != nil && !hasSize(r.blobPath(f), f.Size) {
		return err
	}
	return r.link(f)
}

// receive makes out, which may hold the start of the file, all of it.
func (c *Client) receive(ctx context.Context, r *repository, f file, out *os.File, bar *progressbar.ProgressBar) error {
	address := c.endpoint + "/" + r.page() + "/resolve/" + r.commit + "/" + strings.ReplaceAll(url.PathEscape(f.path), "%2F", "/")
	if err := c.fill(ctx, &partial{file: f, out: out, hash: f.newHash(), bar: bar}, address); err != nil {
		return err
	}
	return errors.Join(out.Truncate(f.Size), out.Sync())
}

// fill completes and verifies a partial file. One that fails its checksum is fetched once more from the start.
func (c *Client) fill(ctx context.Context, p *partial, address string) error {
	if err := p.resume(ctx); err != nil {
		return err
	}
	for range 2 {
		for p.size < p.Size {
			// Only failures that bring no progress use up the tries.
			before := p.size
			err := c.retry(ctx, func() error {
				if err := c.extend(ctx, p, address); p.size == before || errors.As(err, new(*fs.PathError)) {
					return err
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		if p.matches() {
			return nil
		}
		p.bar.AddMax64(p.size)
		p.size, p.hash = 0, p.newHash()
		if err := p.out.Truncate(0); err != nil {
			return err
		}
	}
	return errors.New("what arrived does not match the hub's checksum")
}

// extend makes one request for the rest of the file.
func (c *Client) extend(ctx context.Context, p *partial, address string) error {
	header := http.Header{"Accept-Encoding": {"identity"}}
	if p.size > 0 {
		header.Set("Range", fmt.Sprintf("bytes=%d-", p.size))
	}
	return c.get(ctx, address, header, func(response *http.Response, body io.Reader) error {
		if response.StatusCode == http.StatusOK { // The server ignores ranges.
			if _, err := io.CopyN(io.Discard, body, p.size); err != nil {
				return err
			}
		} else if got := response.Header.Get("Content-Range"); !strings.HasPrefix(got, fmt.Sprintf("bytes %d-", p.size)) {
			return fmt.Errorf("asked for the bytes from %d, and got %q", p.size, got)
		}
		_, err := io.CopyBuffer(p, io.LimitReader(body, p.Size-p.size), make([]byte, 1<<20))
		if err == nil && p.size < p.Size {
			return io.ErrUnexpectedEOF
		}
		return err
	})
}

// partial is a file being downloaded. hash covers its first size bytes.
type partial struct {
	file
	out  *os.File
	size int64
	hash hash.Hash
	bar  *progressbar.ProgressBar
}

func (p *partial) matches() bool { return hex.EncodeToString(p.hash.Sum(nil)) == p.checksum() }

// resume takes in what an earlier attempt left.
func (p *partial) resume(ctx context.Context) error {
	for ctx.Err() == nil {
		n, err := io.Copy(p.hash, io.NewSectionReader(p.out, p.size, min(64<<20, p.Size-p.size)))
		if n == 0 || err != nil {
			return err
		}
		p.advance(n)
	}
	return ctx.Err()
}

func (p *partial) Write(data []byte) (int, error) {
	if n, err := p.out.WriteAt(data, p.size); err != nil {
		return n, backoff.Permanent(err)
	}
	p.advance(int64(len(data)))
	return p.hash.Write(data)
}

func (p *partial) advance(n int64) {
	p.size += n
	_ = p.bar.Add64(n) // A broken terminal must not stop a download.
}
