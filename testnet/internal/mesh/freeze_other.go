//go:build !unix

package mesh

import (
	"errors"
	"os"
)

var errNoFreeze = errors.New("freezing a process needs Unix")

func freeze(*os.Process) error { return errNoFreeze }

func thaw(*os.Process) error { return errNoFreeze }
