// Package manager wires the controllers into a process.
package manager

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/mumoshu/ingress-daemonset-controller/api/v1alpha1"
	"github.com/mumoshu/ingress-daemonset-controller/controllers"
	"github.com/mumoshu/ingress-daemonset-controller/internal/enforcement"
	"github.com/mumoshu/ingress-daemonset-controller/internal/kubelet"
	"github.com/mumoshu/ingress-daemonset-controller/internal/lbdriver"
	"github.com/mumoshu/ingress-daemonset-controller/internal/model"
	"github.com/mumoshu/ingress-daemonset-controller/internal/pathtest"
	"github.com/mumoshu/ingress-daemonset-controller/internal/promcheck"
)

// workers is how many nodes of one set are read or written at once. The API server's own fairness bounds the rest.
const workers = 16

// Options are the manager's flags.
type Options struct {
	Policy model.Policy
	// Namespace is the manager's own, which holds its lease and its webhook's Service and Secret.
	Namespace       string
	WatchNamespaces []string
	LeaderElect     bool
	Prometheus      string
	// PrometheusConfig names a file with the certificates and credentials for it.
	PrometheusConfig string
	MetricsAddress   string
	HealthAddress    string
	WebhookPort      int
}

// NewCommand returns the manager subcommand.
func NewCommand() *cobra.Command {
	var options Options
	command := &cobra.Command{
		Use:   "manager",
		Short: "Run the controller and its eviction webhook",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctrl.SetLogger(log.FromContext(command.Context()))
			config, err := ctrl.GetConfig()
			if err != nil {
				return err
			}
			mgr, err := New(config, options, ctrl.Options{})
			if err != nil {
				return err
			}
			return mgr.Start(command.Context())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Policy.CheckerImage, "checker-image", "", "the health checker's image where a set names none; give the manager's own")
	flags.BoolVar(&options.Policy.AllowExcludeLabel, "allow-exclude-node-label", false, "let sets use excludeNodeLabel, which takes a node out for every Service")
	flags.StringSliceVar(&options.Policy.NodeAnnotationPrefixes, "node-annotation-prefixes", nil, "if given, a set's Node annotation key must start with one of these")
	flags.StringVar(&options.Namespace, "namespace", "ingress-daemonset-system", "the manager's own namespace")
	flags.StringSliceVar(&options.WatchNamespaces, "watch-namespaces", nil, "if given, only sets in these namespaces are served")
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "let only one manager at a time run the loop")
	flags.StringVar(&options.Prometheus, "prometheus-address", "", "the URL of the Prometheus that answers canary checks")
	flags.StringVar(&options.PrometheusConfig, "prometheus-config", "", "a file with that Prometheus's CA and credentials, in Prometheus's http_config format")
	flags.StringSliceVar(&options.Policy.DeadlineTaints, "deadline-taints", nil, "further taints that mean a node is about to go, and is to be detached at once")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8443", "where to serve metrics, over TLS and to authorized callers; 0 for nowhere")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "where to serve /healthz and /readyz; 0 for nowhere")
	flags.IntVar(&options.WebhookPort, "webhook-port", 10250, "the eviction webhook's port, by default one that every managed control plane can reach; 0 for no webhook")
	cobra.CheckErr(command.MarkFlagRequired("checker-image"))
	return command
}

// New builds a manager. Base holds controller-runtime options that no flag sets.
func New(config *rest.Config, options Options, base ctrl.Options) (ctrl.Manager, error) {
	prometheus, err := promcheck.New(options.Prometheus, options.PrometheusConfig)
	if err != nil {
		return nil, err
	}
	base.Scheme = runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(base.Scheme), v1alpha1.AddToScheme(base.Scheme)); err != nil {
		return nil, err
	}
	base.Cache = controllers.CacheOptions()
	if len(options.WatchNamespaces) > 0 {
		base.Cache.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range options.WatchNamespaces {
			base.Cache.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	base.LeaderElection, base.LeaderElectionReleaseOnCancel = options.LeaderElect, true
	base.LeaderElectionID, base.LeaderElectionNamespace = "ingress-daemonset-manager", options.Namespace
	base.HealthProbeBindAddress = options.HealthAddress
	base.Metrics = metricsserver.Options{BindAddress: options.MetricsAddress, SecureServing: true, FilterProvider: filters.WithAuthenticationAndAuthorization}
	webhook := newEvictionWebhook(options, &base)

	mgr, err := ctrl.NewManager(config, base)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	enforced := enforcement.Checker{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Started: time.Now()}
	if options.Policy.ChecksAdmission = true; options.WebhookPort != 0 {
		enforced.Namespace = options.Namespace
	}
	reconciler := &controllers.Reconciler{
		Client:         mgr.GetClient(),
		Live:           mgr.GetAPIReader(),
		Namespaces:     options.WatchNamespaces,
		Policy:         options.Policy,
		Clock:          clock.RealClock{},
		Events:         mgr.GetEventRecorder("ingress-daemonset-manager"),
		CallDriver:     lbdriver.New(mgr.GetAPIReader()).Call,
		Query:          prometheus.Highest,
		ReadLog:        kubelet.Logs{Pods: core}.Tail,
		TestPath:       pathtest.Send,
		CheckAdmission: enforced.Check,
		Spawn:          func(call func()) { go call() },
		Workers:        workers,
	}
	return mgr, errors.Join(reconciler.Setup(mgr), webhook.setup(mgr), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}
