package page

import (
	"cmp"
	"encoding/base64"
	"slices"

	"framewise/run"
)

// A video's questions are shown together, and its pictures embedded all or none.
type video struct {
	board     *boardData
	questions []*question
	rows      []*questionRow
	wrong     int
}

type sheet struct {
	name string
	jpeg []byte
}

// tagBytes is more than the element around a sheet takes.
const tagBytes = 100

// sheets gives the name of each that the video's records refer to, and a folder that has it.
func (v *video) sheets(each func(dir, name string)) {
	for _, q := range v.questions {
		for i, r := range v.board.runs {
			d := r.details[q.ID]
			if d == nil || q.outcomes[i] == nil {
				continue
			}
			if d.Clip != nil && d.Clip.Thumbnails != "" {
				each(r.Dir, d.Clip.Thumbnails)
			}
			for _, part := range d.Prompt {
				if part.Thumbnails != "" {
					each(r.Dir, part.Thumbnails)
				}
			}
		}
	}
}

// choosePictures fills a budget with the sheets of the videos that have the most wrong answers.
func choosePictures(videos []*video, budget int) (chosen []sheet) {
	embedded := map[string]bool{}
	for _, v := range slices.SortedStableFunc(slices.Values(videos), func(a, b *video) int { return cmp.Compare(b.wrong, a.wrong) }) {
		var own []sheet
		size, pictured, tried := 0, false, map[[2]string]bool{}
		v.sheets(func(dir, name string) {
			if tried[[2]string{dir, name}] || size > budget || slices.ContainsFunc(own, func(s sheet) bool { return s.name == name }) {
				return
			}
			if tried[[2]string{dir, name}] = true; embedded[name] {
				pictured = true
			} else if jpeg := run.ReadStored(dir, name); jpeg != nil {
				own, pictured, size = append(own, sheet{name, jpeg}), true, size+base64.StdEncoding.EncodedLen(len(jpeg))+tagBytes
			}
		})
		switch {
		case size > budget:
			v.board.leftOut++
		case pictured:
			v.board.pictured++
			chosen, budget = append(chosen, own...), budget-size
			for _, s := range own {
				embedded[s.name] = true
			}
			for _, row := range v.rows {
				row.Pictured = true
			}
		}
	}
	return chosen
}

func (v *video) hasSheets() (has bool) {
	v.sheets(func(string, string) { has = true })
	return has
}
