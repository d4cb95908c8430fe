package models

// Options are the user's choices for loading a model.
type Options struct {
	Dir       string // the checkpoint folder
	Revision  string // the hub's commit; if empty, it is derived from the weights' content
	BaseDir   string // the base checkpoint, if Dir holds a LoRA adapter
	Processor string // a folder with the tokenizer and processor files that Dir lacks
	Device    string // auto, cpu, cuda or cuda:0,1
	Thinking  string // auto, on or off
	// DecodeAttention is auto, plain or folded: two exact forms whose speed depends on the GPU.
	DecodeAttention string
}
