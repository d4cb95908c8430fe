package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"framewise/internal/testhub"
)

// Each script packs the folder videos into the folder packed.
var packings = map[string]string{
	"zip":        "zip -qr packed/v.zip videos",
	"volumes":    "mkdir packed/zips; zip -qr -s 64k packed/zips/v.zip videos",
	"wide":       "zip -qr -0 -fz -s 64k packed/v.zip videos",
	"cut zip":    "zip -qr v.zip videos; split -b 50000 -a 3 --numeric-suffixes=1 v.zip packed/v.zip.",
	"tar shards": "tar -cf packed/v-1.tar videos/[0-3]*; tar --format=pax -cf 'packed/v #2.tar' videos/[4-9]*",
	"cut tar":    "tar -c ./videos | split -b 25000 - packed/v.tar.part.",
}

// dataset is on a hub of its own, and is pulled into Dir.
type dataset struct {
	*testing.T
	Dataset
	hub          *fakeHub
	client       *Client
	source       string
	packed, want map[string]string
}

func newDataset(t *testing.T, script string) *dataset {
	d := &dataset{T: t, Dataset: Dataset{Name: "owner/set", Dir: filepath.Join(t.TempDir(), "out")}, hub: newFakeHub(t), source: t.TempDir()}
	d.client, d.want = d.hub.client(t), map[string]string{"q.json": "[]"}
	random := rand.NewChaCha8([32]byte{})
	for i, size := range []int{70000, 0, 150000, 512, 90001, 60000, 110000, 99999, 80000, 120000} {
		content := make([]byte, size)
		_, _ = random.Read(content)
		name := fmt.Sprintf("videos/%d é%s.mp4", i, strings.Repeat("n", 12*i))
		d.want[name] = string(content)
		d.write(filepath.Join(d.source, name), d.want[name])
	}
	d.write(filepath.Join(d.source, "packed/q.json"), "[]")
	testhub.Pack(t, d.source, script)
	d.packed = testhub.Files(t, filepath.Join(d.source, "packed"))
	d.hub.Add("datasets/"+d.Name, d.packed)
	return d
}

func (d *dataset) write(path, content string) {
	check(d.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)))
}

// copyIn does what a user does who downloads the files.
func (d *dataset) copyIn() {
	for name, content := range d.packed {
		d.write(filepath.Join(d.Dir, name), content)
	}
}

func (d *dataset) pull() error {
	_, err := d.client.Pull(d.Context(), d.Dataset)
	return err
}

func (d *dataset) unpack() error {
	_, err := d.client.Unpack(d.Context(), d.Dir, d.DeleteArchives)
	return err
}

// used leaves out the record.
func (d *dataset) used() (bytes int64) {
	for name, content := range testhub.Files(d.T, d.Dir) {
		if !strings.HasSuffix(name, "record.json") {
			bytes += int64(len(content))
		}
	}
	return bytes
}

func (d *dataset) wantComplete(err error) {
	d.Helper()
	check(d.T, err)
	got := testhub.Files(d.T, d.Dir)
	delete(got, ".pull/lock")
	if delete(got, ".pull/record.json"); !maps.Equal(got, d.want) {
		d.Errorf("got the files %q, or wrong contents", slices.Sorted(maps.Keys(got)))
	}
}

func (d *dataset) wantError(err error, words ...string) {
	d.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			d.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

// The pull is stopped before each member in turn, and yet fetches every file once.
func TestPullUnpacksAndResumes(t *testing.T) {
	for name, script := range packings {
		t.Run(name, func(t *testing.T) {
			d := newDataset(t, script)
			d.client.token = "secret"
			err, attempts := context.Canceled, 0
			for ; errors.Is(err, context.Canceled) && attempts < 20; attempts++ {
				ctx, cancel := context.WithCancel(t.Context())
				checks := 0
				d.client.free = func(string) int64 { // it is asked first, and then for each member
					if checks++; checks == 3 {
						cancel()
					}
					return 1 << 40
				}
				_, err = d.client.Pull(ctx, d.Dataset)
				cancel()
			}
			d.wantComplete(err)
			d.client.offline = true
			if d.wantComplete(d.pull()); attempts < 5 || len(d.hub.Requests("/storage/")) != len(d.packed)-1 {
				t.Errorf("%d attempts made the requests %v", attempts, d.hub.Requests("/storage/"))
			}
			for _, r := range d.hub.Requests("") {
				if (r.Token == "Bearer secret") == strings.HasPrefix(r.Path, "/storage/") {
					t.Errorf("the request for %s had the token %q", r.Path, r.Token)
				}
			}
			check(t, os.Truncate(filepath.Join(d.Dir, "videos/0 é.mp4"), 5))
			d.client.offline = false
			d.wantError(d.pull(), "0 é.mp4", "delete or move it")
			check(t, os.Remove(filepath.Join(d.Dir, "videos/0 é.mp4")))
			d.wantComplete(d.pull())
		})
	}
}

func TestPullGoesOnWithinAFile(t *testing.T) {
	d := newDataset(t, packings["zip"])
	d.hub.On("/storage/", 100, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			testhub.Refuse(w, http.StatusServiceUnavailable, "")
			return
		}
		fmt.Fprint(w, d.packed["v.zip"][:1000])
	})
	d.wantError(d.pull(), "v.zip", "503")
	d.hub.On("", 0, nil)
	d.wantComplete(d.pull())
	if log := d.hub.Requests("/storage/"); log[len(log)-1].Ranges != "bytes=1000-" {
		t.Errorf("got the requests %v", log)
	}
}

func TestPullNeedsLittleMoreThanTheVideos(t *testing.T) {
	for _, name := range []string{"volumes", "cut tar"} {
		d := newDataset(t, packings[name])
		disk := int64(800_000) // the videos have 780,512 bytes
		d.client.free = func(string) int64 { return disk - d.used() }
		if d.wantError(d.pull(), "needs", "make room"); len(d.hub.Requests("/resolve/")) > 0 {
			t.Error("it began to download")
		}
		disk = 1_020_000
		d.wantComplete(d.pull())
	}
}

func TestMemberThatDoesNotFit(t *testing.T) {
	d := newDataset(t, "head -c 5000000 /dev/zero > big; zip -q packed/v.zip big")
	d.client.free = func(string) int64 { return 1_000_000 }
	if d.wantError(d.pull(), `"big"`, "needs 5.0 MB"); d.used() > 100_000 {
		t.Errorf("it wrote %d bytes", d.used())
	}
}

func TestOwnArchivesAreKeptUnlessAsked(t *testing.T) {
	for name, script := range packings {
		t.Run(name, func(t *testing.T) {
			d := newDataset(t, script)
			d.copyIn()
			d.DeleteArchives = true
			d.wantComplete(d.unpack())
			d.wantComplete(d.unpack())

			d.Dir, d.DeleteArchives = t.TempDir(), false
			d.copyIn()
			maps.Copy(d.want, d.packed)
			d.wantComplete(d.pull())
			if d.wantComplete(d.unpack()); len(d.hub.Requests("/resolve/")) > 0 {
				t.Error("it downloaded what was there")
			}
		})
	}
}

func TestMissingOrCutOffPartLosesNothing(t *testing.T) {
	for _, c := range []struct {
		packing, part string
		keep          int64
		words         string
	}{
		{"volumes", "zips/v.z03", -1, "12 volumes, and 11 are here"},
		{"volumes", "zips/v.zip", -1, "last volume"},
		{"volumes", "zips/v.z05", 30000, "v.zip"},
		{"cut tar", "v.tar.part.ae", -1, `"v.tar.part.ae" is missing`},
		{"cut tar", "v.tar.part.ae", 100, `"v.tar.part.ae" is cut off`},
		{"cut tar", "v.tar.part.bf", -1, "cut off"},
		{"tar shards", "v-1.tar", 70656, "lacks a part"}, // between two members
	} {
		t.Run(c.part, func(t *testing.T) {
			d := newDataset(t, packings[c.packing])
			d.copyIn()
			d.DeleteArchives = true
			if path := filepath.Join(d.Dir, c.part); c.keep < 0 {
				check(t, os.Remove(path))
			} else {
				check(t, os.Truncate(path, c.keep))
			}
			d.wantError(d.unpack(), c.words)
			d.write(filepath.Join(d.Dir, c.part), d.packed[c.part])
			d.wantComplete(d.unpack())
		})
	}
}

func TestNothingIsWrittenOutside(t *testing.T) {
	const x = "echo x > x; "
	for script, words := range map[string]string{
		x + "tar -P --transform 's,x,../x,' -cf packed/v.tar x":                                     "leads out",
		x + `tar -P --transform "s,x,$PWD/escaped," -cf packed/v.tar x`:                             "leads out",
		x + "cd videos; zip -q ../packed/v.zip ../x":                                                "leads out",
		x + "ln x y; tar -P --transform 's,^x,../x,RS' -cf packed/v.tar x y":                        "not in the archive",
		x + "tar --transform 's,x,mine/x,' -cf packed/v.tar x":                                      "escapes",
		x + "mkdir packed/mine; mv x packed/mine":                                                   "escapes",
		x + "ln -s .. up; tar --transform 's,^x,up/x,' -cf packed/v.tar up x":                       "",
		x + "ln -s .. up; zip -qy packed/v.zip up; tar --transform 's,^x,up/x,' -cf packed/w.tar x": "",
		x + "tar --transform 's,x,.git/hooks/x,' -cf packed/v.tar x; cp x packed/.hidden":           "",
	} {
		d := newDataset(t, script)
		outside := filepath.Dir(d.Dir)
		check(t, errors.Join(os.Mkdir(d.Dir, 0o777), os.Symlink(outside, filepath.Join(d.Dir, "mine"))))
		if err := d.pull(); words == "" {
			check(t, err)
		} else {
			d.wantError(err, words)
		}
		for _, path := range []string{outside + "/x", d.source + "/escaped", d.Dir + "/.git", d.Dir + "/.hidden"} {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("%s: wrote %s", script, path)
			}
		}
	}
	for _, name := range []string{"../x", "/x", "a/../../x"} {
		d := newDataset(t, "")
		d.packed[name] = "x"
		d.wantError(d.pull(), "leads out")
	}
}

func TestHardLinksAndRepeatedNames(t *testing.T) {
	d := newDataset(t, "ln videos/0* videos/copy; echo other > q.json; tar -cf packed/v.tar videos q.json")
	d.want["videos/copy"] = d.want["videos/0 é.mp4"]
	d.client.Progress = io.Discard
	d.wantComplete(d.pull())
}

func TestPullFailuresAreExplained(t *testing.T) {
	d := newDataset(t, packings["zip"])
	d.hub.On("/resolve/", 100, func(w http.ResponseWriter, _ *http.Request) { testhub.Refuse(w, http.StatusForbidden, "GatedRepo") })
	d.wantError(d.pull(), d.hub.URL+"/datasets/owner/set", "gated", "HF_TOKEN")
	d.hub.On("/storage/", 100, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "x"+d.packed["v.zip"][1:]) })
	d.wantError(d.pull(), "v.zip", "checksum")
	d.hub.On("", 0, nil)
	mine := "x" + d.packed["v.zip"][1:]
	d.write(filepath.Join(d.Dir, "v.zip"), mine)
	if d.wantError(d.pull(), "v.zip is there already"); testhub.Files(t, d.Dir)["v.zip"] != mine {
		t.Error("the user's file was replaced")
	}
	d.Name = "owner/other"
	d.wantError(d.pull(), "holds owner/set")
	d.write(filepath.Join(d.Dir, ".pull/record.json"), `{"archives":{"v.zip":null}}`)
	d.wantError(d.pull(), "record.json is damaged")
}
