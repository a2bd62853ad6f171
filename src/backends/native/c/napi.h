// The part of Node-API that the addon uses. The ABI is stable, so declaring it here spares us Node's headers.
#pragma once
#include <stddef.h>

typedef struct napi_env__ *napi_env;
typedef struct napi_value__ *napi_value;
typedef struct napi_ref__ *napi_ref;
typedef struct napi_handle_scope__ *napi_handle_scope;
typedef struct napi_callback_info__ *napi_callback_info;
typedef napi_value (*napi_callback)(napi_env, napi_callback_info);
typedef int napi_status; // 0 is success.

#define NAPI_AUTO_LENGTH ((size_t)-1)

napi_status napi_add_env_cleanup_hook(napi_env, void (*hook)(void *), void *data);
napi_status napi_call_function(napi_env, napi_value self, napi_value function, size_t count, const napi_value *arguments,
                               napi_value *result);
napi_status napi_close_handle_scope(napi_env, napi_handle_scope);
napi_status napi_create_double(napi_env, double, napi_value *);
napi_status napi_create_function(napi_env, const char *name, size_t length, napi_callback, void *data, napi_value *);
napi_status napi_create_reference(napi_env, napi_value, unsigned count, napi_ref *);
napi_status napi_delete_reference(napi_env, napi_ref);
napi_status napi_get_cb_info(napi_env, napi_callback_info, size_t *count, napi_value *arguments, napi_value *self,
                             void **data);
napi_status napi_get_reference_value(napi_env, napi_ref, napi_value *);
napi_status napi_get_typedarray_info(napi_env, napi_value, int *type, size_t *length, void **data, napi_value *buffer,
                                     size_t *offset);
napi_status napi_get_value_double(napi_env, napi_value, double *);
napi_status napi_get_value_string_utf8(napi_env, napi_value, char *into, size_t capacity, size_t *length);
napi_status napi_open_handle_scope(napi_env, napi_handle_scope *);
napi_status napi_set_named_property(napi_env, napi_value object, const char *name, napi_value);
napi_status napi_throw_error(napi_env, const char *code, const char *message);
napi_status napi_throw_range_error(napi_env, const char *code, const char *message);
