package kit;

import java.util.Map;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.view.ViewCatalogTests;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Iceberg's tests of views. */
final class Views extends ViewCatalogTests<RESTCatalog> {
    @RegisterExtension
    static final Server SERVER =
            new Server(Map.ofEntries(Map.entry("view-default.key1", "catalog-default-key1"),
                                     Map.entry("view-default.key2", "catalog-default-key2"),
                                     Map.entry("view-default.key3", "catalog-default-key3"),
                                     Map.entry("view-override.key3", "catalog-override-key3"),
                                     Map.entry("view-override.key4", "catalog-override-key4")));

    @Override
    protected RESTCatalog catalog() {
        return SERVER.client();
    }

    @Override
    protected RESTCatalog tableCatalog() {
        return SERVER.client();
    }

    @Override
    protected boolean requiresNamespaceCreate() {
        return true;
    }

    @Override
    protected boolean supportsServerSideRetry() {
        return true;
    }
}
