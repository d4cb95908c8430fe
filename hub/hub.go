// Package hub downloads models into the Hugging Face cache, which it shares with huggingface_hub,
// and data sets into folders of their own.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Snapshot is a model's files at one commit.
type Snapshot struct {
	// Dir holds the files. Revision is the commit's hash.
	Dir, Revision string
}

// Client fetches models and data sets. It is safe for concurrent use, and beside other processes on the same cache.
type Client struct {
	// Progress, if not nil, gets a progress bar during downloads, and notes.
	Progress io.Writer

	cache, endpoint, token string
	offline                bool
	// stall is how long the server may stay silent, and pause the wait before the first retry.
	stall, pause time.Duration
	free         func(dir string) int64
}

// New returns a client set up by the environment variables of huggingface_hub.
func New() *Client {
	home := cmp.Or(envPath("HF_HOME"), filepath.Join(cmp.Or(envPath("XDG_CACHE_HOME"), expand("~/.cache")), "huggingface"))
	saved, _ := os.ReadFile(cmp.Or(envPath("HF_TOKEN_PATH"), filepath.Join(home, "token"))) // Most users have none.
	seconds, _ := strconv.Atoi(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"))
	offline := cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))
	return &Client{
		cache:    cmp.Or(envPath("HF_HUB_CACHE"), envPath("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")),
		endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		token:    strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(saved))),
		offline:  slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(offline)),
		stall:    time.Duration(max(seconds, 30)) * time.Second,
		pause:    500 * time.Millisecond,
		free:     FreeBytes,
	}
}

func envPath(name string) string {
	return expand(os.Getenv(name))
}

func expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = homeDir() + path[1:]
	}
	return os.ExpandEnv(path)
}

// homeDir does as Python does: without HOME, as in some batch jobs, it asks for the account's.
func homeDir() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return "~"
}

// Model returns the snapshot of owner/name or owner/name@revision, downloading what the cache lacks.
// A branch or tag stays at the commit that the cache has for it, so a complete snapshot needs no network.
func (c *Client) Model(ctx context.Context, name string) (Snapshot, error) {
	return c.snapshot(ctx, name, true)
}

// Processor is Model without the weights.
func (c *Client) Processor(ctx context.Context, name string) (Snapshot, error) {
	return c.snapshot(ctx, name, false)
}

// Missing returns how many bytes Model would add to the cache, and the cache's folder.
func (c *Client) Missing(ctx context.Context, name string) (bytes int64, cacheDir string, err error) {
	r, err := newRepository(c.cache, models, name)
	if err != nil {
		return 0, c.cache, err
	}
	files, err := c.filesOf(ctx, r, true)
	if err != nil {
		return 0, c.cache, fmt.Errorf("%s: %w", name, err)
	}
	return r.lacking(r.absent(files, true)), c.cache, nil
}

func (c *Client) say(format string, args ...any) {
	if c.Progress != nil {
		fmt.Fprintf(c.Progress, format+"\n", args...)
	}
}

func (c *Client) snapshot(ctx context.Context, name string, weights bool) (Snapshot, error) {
	r, err := newRepository(c.cache, models, name)
	if err != nil {
		return Snapshot{}, err
	}
	if err := c.complete(ctx, r, weights); err != nil {
		return Snapshot{}, fmt.Errorf("%s: %w", name, err)
	}
	return Snapshot{Dir: r.snapshotDir(), Revision: r.commit}, nil
}

func (c *Client) complete(ctx context.Context, r *repository, weights bool) error {
	files, err := c.filesOf(ctx, r, weights)
	if err != nil || files == nil {
		return err
	}
	if weights && len(files.weights()) == 0 {
		return errors.New("it has no weights in the safetensors format")
	}
	return c.download(ctx, r, r.absent(files, weights))
}

// filesOf returns a model's listing, or nil if the snapshot has to do without one.
func (c *Client) filesOf(ctx context.Context, r *repository, weights bool) (listing, error) {
	if files := r.readListing(); files != nil {
		return files, nil
	}
	// Older clients keep no listing, and only the hub can say whether they left out a file.
	// If it does not answer promptly, what they fetched has to do.
	usable, patience := r.looksComplete(weights), ctx
	if usable {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(ctx, 4*c.pause)
		defer cancel()
	}
	files, err := c.list(patience, r)
	if err != nil && usable {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	// A cache that is complete may be read-only.
	if err := r.writeListing(files); err != nil && len(r.absent(files, weights)) > 0 {
		return nil, err
	}
	return files, nil
}
