package main

import "errors"

type describeCmd struct{}

func (*describeCmd) Run(*app) error { return errors.ErrUnsupported }
