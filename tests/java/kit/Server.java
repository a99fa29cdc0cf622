package kit;

import harness.Daemon;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.rest.RESTCatalog;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * One bergd for a class of tests. It is emptied after each test, but the files stay, so later tests
 * ask for locations that dropped tables once had.
 */
final class Server
        implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback {
    private final Map<String, String> clientProperties;
    private final List<RESTCatalog> clients = new ArrayList<>();
    private Daemon daemon;

    Server(Map<String, String> clientProperties) {
        this.clientProperties = clientProperties;
    }

    /** The running test's own client. */
    RESTCatalog client() {
        return clients.get(0);
    }

    RESTCatalog connect(String name, Map<String, String> moreProperties) {
        Map<String, String> properties = new HashMap<>(clientProperties);
        RESTCatalog client = new RESTCatalog();

        properties.putAll(Map.of("uri", daemon.uri(), "token", Daemon.TOKEN));
        properties.putAll(moreProperties);
        client.setConf(new Configuration());
        client.initialize(name, properties);
        clients.add(client);
        return client;
    }

    @Override
    public void beforeAll(ExtensionContext context) throws IOException, InterruptedException {
        daemon = new Daemon();
        daemon.start();
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        connect("bergd", Map.of());
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException {
        client().listNamespaces().forEach(this::drop);
        for (RESTCatalog client : clients)
            client.close();
        clients.clear();
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException, InterruptedException {
        daemon.stop();
    }

    private void drop(Namespace namespace) {
        client().listNamespaces(namespace).forEach(this::drop);
        client().listViews(namespace).forEach(client()::dropView);
        client().listTables(namespace).forEach(table -> client().dropTable(table, false));
        client().dropNamespace(namespace);
    }
}
