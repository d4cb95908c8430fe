package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"framewise/internal/fspath"
)

// found is the file that goes with a video, or why there is none.
type found struct {
	path string
	err  error
}

// findCompanions matches videos, given by name and path, to the files in a folder, or one video to one file.
func findCompanions(root string, extensions []string, videos map[string]string) (map[string]found, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if len(videos) > 1 {
			return nil, fmt.Errorf("%s cannot serve %d videos: give a folder with a file for each", root, len(videos))
		}
		files := map[string]found{}
		for video := range videos {
			files[video] = found{path: root}
		}
		return files, nil
	}
	absolute := map[string]string{}
	for video, path := range videos {
		if absolute[video], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	return matchFiles(root, extensions, absolute), nil
}

// matchFiles gives each video the file under root that has its name. Among several, the one whose folders agree
// best with the video's wins, and then the earlier extension. No file serves two videos.
func matchFiles(root string, extensions []string, videos map[string]string) map[string]found {
	kind := func(path string) int { return slices.Index(extensions, strings.ToLower(filepath.Ext(path))) }
	named := map[string][]string{}
	walk(root, map[string]bool{}, func(path string) {
		if kind(path) >= 0 {
			named[fspath.Stem(path)] = append(named[fspath.Stem(path)], path)
		}
	})
	type claim struct{ agreement, videos int }
	files, claims := map[string]found{}, map[string]claim{}
	for video, path := range videos {
		better := func(a, b string) int { return cmp.Or(sharedFolders(b, path)-sharedFolders(a, path), kind(a)-kind(b)) }
		switch candidates := slices.SortedFunc(slices.Values(named[fspath.Stem(video)]), better); {
		case len(candidates) == 0:
			files[video] = found{err: fmt.Errorf("%s has no file for the video %s, such as %s", root, video, fspath.Stem(video)+extensions[0])}
		case len(candidates) > 1 && better(candidates[0], candidates[1]) == 0:
			files[video] = found{err: fmt.Errorf("both %s and %s could belong to the video %s: remove one", candidates[0], candidates[1], video)}
		default:
			file, agreement := candidates[0], sharedFolders(candidates[0], path)
			if files[video] = (found{path: file}); agreement > claims[file].agreement {
				claims[file] = claim{agreement, 1}
			} else if agreement == claims[file].agreement {
				claims[file] = claim{agreement, claims[file].videos + 1}
			}
		}
	}
	for video, f := range files {
		if f.err == nil && (claims[f.path] != (claim{sharedFolders(f.path, videos[video]), 1}) || hasNamesake(videos[video], root, f.path)) {
			files[video] = found{err: fmt.Errorf("%s could belong to another video than %s: give each its own, in folders named as theirs are", f.path, video)}
		}
	}
	return files
}

// hasNamesake reports whether the file's folders under root lead to another video of this one's name,
// as b/1.srt does for a/1.mp4 if there is a b/1.mp4. That one need not be among the videos asked about.
func hasNamesake(video, root, file string) bool {
	folders, _ := filepath.Rel(root, filepath.Dir(file))
	base := filepath.Dir(video)
	for rest := folders; rest != filepath.Dir(rest); rest = filepath.Dir(rest) {
		base = filepath.Dir(base)
	}
	other, err := os.Stat(filepath.Join(base, folders, filepath.Base(video)))
	own, _ := os.Stat(video)
	return err == nil && !os.SameFile(own, other)
}

// sharedFolders counts the folders, from the innermost outwards, in which two paths agree.
func sharedFolders(a, b string) (n int) {
	for a, b = filepath.Dir(a), filepath.Dir(b); filepath.Base(a) == filepath.Base(b) && a != filepath.Dir(a); n++ {
		a, b = filepath.Dir(a), filepath.Dir(b)
	}
	return n
}
