// Package layout holds the test that keeps the project's imports pointing one way.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"framewise/internal/testenv"
)

// allowed lists what each package may import. A package with no row has its parent's, "models/*" is
// a model family, and "x/..." is x and all below it. Packages that share a row may import each other.
// Anything may import internal/..., and tests may import anything.
var allowed = map[string]string{
	"cmd":             "...",
	"tools":           "...",
	"internal":        "media models",
	"media":           "",
	"media/turbojpeg": "media",
	"decode":          "media",
	"sampler":         "media",
	"sampler/cache":   "sampler media",
	"sampler/profile": "sampler media",
	"hub":             "",
	"infer":           "",
	"infer/graph":     "",
	"infer/ort":       "infer infer/graph",
	"models":          "media",
	"models/hf":       "",
	"models/nn":       "infer/graph models/hf",
	"models/local":    "models models/hf models/nn media infer/...",
	"models/*":        "models models/local models/nn models/hf models/llama media infer infer/graph",
	"models/whisper":  "models models/local models/nn models/hf media infer/...",
	"models/openai":   "models media media/turbojpeg",
	"score":           "models",
	"score/stats":     "",
	"bench":           "score models media",
	"run":             "bench sampler score models media media/turbojpeg",
	"report":          "run bench score score/stats models media media/turbojpeg",
	"check":           "run bench sampler score models media",
	"transcribe":      "report bench models/whisper media",
	"describe":        "sampler models media",
}

// rowOf returns the package that heads pkg's row, and the row.
func rowOf(pkg string) (head string, row []string) {
	for head = pkg; head != "."; head = path.Dir(head) {
		for _, key := range []string{head, path.Dir(head) + "/*"} {
			if row, ok := allowed[key]; ok {
				return head, strings.Fields(row)
			}
		}
	}
	return "", nil
}

func mayImport(pkg, imported string) bool {
	head, row := rowOf(pkg)
	if imported == "C" {
		return head == "decode" || head == "infer/ort" || head == "media/turbojpeg"
	}
	imported, ours := strings.CutPrefix(imported, "framewise/")
	importedHead, _ := rowOf(imported)
	return !ours || importedHead == "internal" || importedHead == head || slices.ContainsFunc(row, func(entry string) bool {
		prefix, wild := strings.CutSuffix(entry, "...")
		return entry == importedHead || wild && strings.HasPrefix(imported+"/", prefix)
	})
}

func TestRules(t *testing.T) {
	for pair, want := range map[string]bool{
		"run framewise/bench":                      true,
		"bench framewise/run":                      false,
		"run framewise/decode":                     false,
		"run framewise/models/local":               false,
		"models/hf framewise/models/hf/tokenizer":  true,
		"models/hf/tokenizer framewise/media":      false,
		"models/local framewise/infer/ort":         true,
		"models/llama framewise/infer/ort":         false,
		"models/llama framewise/models/smolvlm":    false,
		"cmd/framewise framewise/models/anyfamily": true,
		"decode C":  true,
		"sampler C": false,
	} {
		if pkg, imported, _ := strings.Cut(pair, " "); mayImport(pkg, imported) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

func TestImports(t *testing.T) {
	root := os.DirFS(testenv.Root())
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name != "." && entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), testenv.Root(name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		if head, _ := rowOf(path.Dir(name)); head == "" {
			t.Errorf("%s is in a package that has no row in the table", name)
		}
		for _, spec := range file.Imports {
			if imported, _ := strconv.Unquote(spec.Path.Value); !mayImport(path.Dir(name), imported) {
				t.Errorf("%s may not import %s", name, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
