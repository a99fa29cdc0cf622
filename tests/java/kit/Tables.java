package kit;

import harness.Daemon;
import java.util.Map;
import org.apache.iceberg.catalog.CatalogTests;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.RESTCatalog;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Iceberg's tests of namespaces and tables. Names with slashes and dots are on by default. */
final class Tables extends CatalogTests<RESTCatalog> {
    @RegisterExtension
    static final Server SERVER = new Server(
            Map.ofEntries(Map.entry("table-default.default-key1", "catalog-default-key1"),
                          Map.entry("table-default.default-key2", "catalog-default-key2"),
                          Map.entry("table-default.override-key3", "catalog-default-key3"),
                          Map.entry("table-override.override-key3", "catalog-override-key3"),
                          Map.entry("table-override.override-key4", "catalog-override-key4")));

    @Override
    protected RESTCatalog catalog() {
        return SERVER.client();
    }

    @Override
    protected RESTCatalog initCatalog(String name, Map<String, String> properties) {
        return SERVER.connect(name, properties);
    }

    /** The default is directly in /tmp, where runs would meet each other's files. */
    @Override
    protected String baseTableLocation(TableIdentifier table) {
        return "file:" + Daemon.SCRATCH.resolve(table.namespace() + "/" + table.name());
    }

    @Override
    protected boolean requiresNamespaceCreate() {
        return true;
    }

    @Override
    protected boolean supportsNestedNamespaces() {
        return true;
    }

    @Override
    protected boolean supportsServerSideRetry() {
        return true;
    }

    @Override
    protected boolean supportsVariant() {
        return true;
    }
}
