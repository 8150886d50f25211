package lab

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/nftables"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
)

// HasTable tells whether the node's kernel has the nftables table of a set.
func (n Node) HasTable(set *v1alpha1.IngressDaemonSet) (bool, error) {
	namespace, err := os.Open(filepath.Join("/run/netns", n.Name))
	if err != nil {
		return false, err
	}
	defer namespace.Close()
	conn, err := nftables.New(nftables.WithNetNSFd(int(namespace.Fd())))
	if err != nil {
		return false, err
	}
	tables, err := conn.ListTables()
	return slices.ContainsFunc(tables, func(table *nftables.Table) bool {
		return strings.HasSuffix(table.Name, v1alpha1.Hash(set.Namespace, set.Name))
	}), err
}
