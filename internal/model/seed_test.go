package model

import (
	"testing"

	"github.com/mumoshu/ingress-daemonset-controller/test/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }
