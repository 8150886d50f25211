// Package nat writes a diversion into an nftables table of its own.
package nat
