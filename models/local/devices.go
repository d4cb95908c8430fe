package local

// ChooseDevices turns a value of --device into ordinals, for a model that has a loop of its own.
func ChooseDevices(choice string) ([]int, error) { return chooseDevices(choice) }
