package run

import (
	"bytes"
	"image/jpeg"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"framewise/media"
)

func plainPictures(size media.Size, count int) (pictures []*media.Picture) {
	for i := range count {
		pictures = append(pictures, &media.Picture{Size: size, RGB: bytes.Repeat([]byte{byte(40 * i), 255, byte(200 - 40*i)}, size.Width*size.Height)})
	}
	return pictures
}

func TestThumbnailsAreInReadingOrder(t *testing.T) {
	dir, pictures := t.TempDir(), plainPictures(media.Size{Width: 640, Height: 320}, 5)
	names := make([]string, 4)
	var saving sync.WaitGroup
	for i := range names {
		saving.Go(func() { names[i], _ = saveThumbnails(dir, pictures) })
	}
	saving.Wait()
	data := ReadStored(dir, names[0])
	if files, _ := os.ReadDir(filepath.Join(dir, thumbnailsFolder)); data == nil || len(files) != 1 || names[3] != names[0] {
		t.Fatalf("%v in %v", names, files)
	}
	sheet, _ := jpeg.Decode(bytes.NewReader(data))
	if size := sheet.Bounds().Size(); size.X != 3*256 || size.Y != 2*128 {
		t.Fatalf("the sheet is %v", size)
	}
	for i, picture := range pictures {
		r, g, b, _ := sheet.At(i%3*256+128, i/3*128+64).RGBA()
		for channel, got := range []uint32{r, g, b} {
			if off := int(got>>8) - int(picture.RGB[channel]); off < -4 || off > 4 {
				t.Errorf("picture %d, channel %d is off by %d", i, channel, off)
			}
		}
	}
}

func TestOnlyIntactSheetsAreRead(t *testing.T) {
	dir := t.TempDir()
	name, err := saveThumbnails(dir, plainPictures(media.Size{Width: 900, Height: 1}, 1))
	if err != nil {
		t.Fatal(err)
	}
	if ReadStored(filepath.Join(dir, "other"), "../"+name) != nil {
		t.Error("a name left the run folder")
	}
	if err := os.Truncate(filepath.Join(dir, name), 650); err != nil {
		t.Fatal(err)
	}
	if ReadStored(dir, name) != nil {
		t.Error("a torn sheet was read")
	}
}

func BenchmarkThumbnails(b *testing.B) {
	dir, pictures := b.TempDir(), plainPictures(media.Size{Width: 640, Height: 360}, 64)
	for b.Loop() {
		if _, err := saveThumbnails(dir, pictures); err != nil {
			b.Fatal(err)
		}
	}
}
