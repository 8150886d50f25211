// Package netadmin holds the checker's one privilege.
package netadmin
