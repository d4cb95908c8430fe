package qwenvl

import (
	"strings"
	"testing"

	"framewise/internal/testmodel"
	"framewise/media"
	"framewise/models"
)

func TestSizesAgreeWithPython(t *testing.T) {
	s := testmodel.Processors()
	for name, p := range map[string]processor{
		"qwen2.5 frame": {geometry: geometry{14, 2, 2}, video: area{3136, 602112}},
		"qwen3 image":   {geometry: geometry{16, 2, 2}, image: area{65536, 1048576}, wholeVideo: true},
		"qwen3 video":   {geometry: geometry{16, 2, 2}, video: area{4096, 25165824}, wholeVideo: true},
	} {
		counts := s.Counts
		if name != "qwen3 video" {
			counts = []int{32}
		}
		var framing models.Framing
		if name == "qwen3 image" {
			framing.FramesAs = models.AsImages
		}
		s.Check(t, name, func(emit func(any)) {
			for _, size := range s.Sizes() {
				for _, count := range counts {
					format, err := p.FrameFormat(size, count, framing)
					if err != nil {
						t.Fatal(err)
					}
					emit(format.Size)
				}
			}
		})
		if _, err := p.FrameFormat(media.Size{Width: 40, Height: 8100}, 2, framing); err == nil || !strings.Contains(err.Error(), "40x8100") {
			t.Errorf("%s: a sliver gave %v", name, err)
		}
	}
}
